package platform

import (
	"context"
	"errors"
)

// Mailer sends one mail.
type Mailer interface {
	Send(ctx context.Context, mail Mail) error
}

// Mail is a message to one person, in plain text and in HTML.
type Mail struct {
	From, To, Subject string
	// FromName is the sender's name, for a From that is a bare address.
	FromName   string
	Text, HTML string
}

var (
	// ErrMailRefused means that this mail will never be accepted.
	ErrMailRefused = errors.New("the mail was refused")
	// ErrSenderRefused means that no mail from this sender will be accepted
	// until someone mends the account.
	ErrSenderRefused = errors.New("the sender may not send")
)
