package audience

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"spokesync/internal/connector"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/contact"
	"spokesync/internal/platform/fanout"
	"spokesync/internal/platform/slicex"
)

const (
	// maxContactsScanned bounds the work behind one page, however few people match.
	maxContactsScanned = 5000
	// maxPageBytes keeps a page within the 6 MB that a Lambda function may answer, even if every
	// byte has to be escaped. A person's rows are text that they and their sites have sent.
	maxPageBytes = 800 << 10
)

// Filter picks rows.
type Filter struct {
	Selection
	// Status is empty for all.
	Status subscription.Status
}

// lister makes the rows of one request.
type lister struct {
	Filter
	book contact.Book
}

func (s *Service) lister(ctx context.Context, conn *connector.Connector, f Filter) (lister, error) {
	book, err := contact.Open(ctx, s.Store, conn)
	if err != nil {
		return lister{}, err
	}
	products, err := book.Catalog(ctx)
	if err != nil {
		return lister{}, err
	}
	return lister{f, book}, f.check(products, conn.Limit)
}

// Page is some rows, and the cursor of the next page.
type Page struct {
	Rows []Subscription
	Next string
	// Unreadable holds the keys of the contacts that were passed over, because their items cannot be read.
	Unreadable []string
}

// List returns up to limit rows, in the order of contacts' keys, and audits that. Where matches are
// rare a page may be short, or empty, and still have a next.
func (s *Service) List(ctx context.Context, actor string, conn *connector.Connector, f Filter, cursor string, limit int) (Page, error) {
	l, err := s.lister(ctx, conn, f)
	if err != nil {
		return Page{}, err
	}
	page, err := l.page(ctx, cursor, limit)
	if err != nil {
		return Page{}, fmt.Errorf("list the contacts: %w", err)
	}
	return page, l.audit(ctx, actor, len(page.Rows))
}

// page takes a cursor that is a contact's key, or the position of one of its rows.
func (l lister) page(ctx context.Context, cursor string, limit int) (page Page, _ error) {
	after, product, _ := strings.Cut(cursor, "#")
	var keys []string
	if product != "" {
		keys = []string{after} // that contact may have more rows
	}
	for scanned, size := 0, 0; scanned < maxContactsScanned; scanned, keys = scanned+max(limit, 100), nil {
		more, next, err := l.book.Store.ContactKeys(ctx, l.book.Connector.ID, after, max(limit, 100))
		if err != nil {
			return page, err
		}
		rows, unreadable, err := l.rowsOf(ctx, append(keys, more...))
		if err != nil {
			return page, err
		}
		rows = slicex.Filter(rows, func(row Subscription) bool { return product == "" || row.position > cursor })
		for _, row := range rows {
			if len(page.Rows) == limit || size > maxPageBytes {
				page.Next = page.Rows[len(page.Rows)-1].position
				page.Unreadable = append(page.Unreadable, slicex.Filter(unreadable, func(key string) bool { return key < page.Next })...)
				return page, nil
			}
			page.Rows, size = append(page.Rows, row), size+row.bytes()
		}
		page.Next, page.Unreadable, after = next, append(page.Unreadable, unreadable...), next
		if next == "" || len(page.Rows) == limit {
			break
		}
	}
	return page, nil
}

// Found is the rows of the people who have some addresses.
type Found struct {
	Items   []Subscription    `json:"items"`
	Unknown map[string]string `json:"unknown" doc:"Why there is no row, for each address that has none"`
	Moved   map[string]string `json:"moved" doc:"The present address, for each that is a former one"`
	Done    int               `json:"done" doc:"How many of the addresses this answers for. Send the rest again"`
}

// Find returns the rows of the people whom some addresses lead to, as they were typed, and audits that.
func (s *Service) Find(ctx context.Context, actor string, conn *connector.Connector, f Filter, typed []string) (Found, error) {
	l, err := s.lister(ctx, conn, f)
	if err != nil {
		return Found{}, err
	}
	answers, err := fanout.Map(typed, func(address string) (answer, error) { return l.find(ctx, address) })
	if err != nil {
		return Found{}, fmt.Errorf("find %d addresses: %w", len(typed), err)
	}
	found, size := Found{Items: []Subscription{}, Unknown: map[string]string{}, Moved: map[string]string{}}, 0
	for ; found.Done < len(typed) && size <= maxPageBytes; found.Done++ {
		address, a := typed[found.Done], answers[found.Done]
		switch {
		case len(a.rows) == 0:
			found.Unknown[address] = a.why
		case a.moved:
			found.Moved[address] = a.rows[0].Email
		}
		for _, row := range a.rows {
			if !slices.ContainsFunc(found.Items, func(other Subscription) bool { return other.position == row.position }) {
				found.Items, size = append(found.Items, row), size+row.bytes()
			}
		}
	}
	return found, l.audit(ctx, actor, len(found.Items))
}

// answer is the rows of one address, or why it has none.
type answer struct {
	rows  []Subscription
	moved bool
	why   string
}

func (l lister) find(ctx context.Context, typed string) (answer, error) {
	// It is the same for someone who is only another brand's, whom a limited caller must not learn of.
	none := answer{why: "has no sign-up or opt-out that matches"}
	email, err := subscription.ParseAddress(typed)
	if err != nil {
		return answer{why: err.Error()}, nil // a bad address is reported, and the others go on
	}
	keys, err := l.book.KeysAt(ctx, email)
	if err != nil || len(keys) == 0 {
		return none, err
	}
	rows, unreadable, err := l.rowsOf(ctx, keys)
	switch {
	case err != nil:
		return none, err
	case len(unreadable) > 0 && !l.book.Connector.Limit.IsSet():
		return answer{why: "has a stored contact that cannot be read"}, nil
	case len(rows) == 0:
		return none, nil
	}
	moved := !subscription.SameAddress(rows[0].Email, email)
	if moved && !slices.ContainsFunc(rows, func(row Subscription) bool { return row.hadAddress(email) }) && l.book.Connector.Limit.IsSet() {
		return none, nil // only other brands knew them by it
	}
	return answer{rows: rows, moved: moved}, nil
}

func (l lister) audit(ctx context.Context, actor string, rows int) error {
	return l.book.Store.Commit(ctx, l.book.Connector.Audit(actor, "contacts.list", l.Brand, fmt.Sprintf("%d rows", rows)))
}
