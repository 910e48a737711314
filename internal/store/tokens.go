package store

import (
	"context"
	"time"

	"spokesync/internal/config"
	"spokesync/internal/platform"
	"spokesync/internal/platform/slicex"
)

// Token is what is kept of an operator's token. The token itself is not.
type Token struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	Role string `json:"role"`
	// Org is empty for a platform administrator.
	Org string `json:"org,omitempty"`
	// Connector and Brands are set together, on a token that is limited to some brands.
	Connector string            `json:"connector,omitempty"`
	Brands    config.BrandLimit `json:"brands,omitempty"`
	Hash      string            `json:"hash"`
	CreatedAt time.Time         `json:"created_at"`
	CreatedBy string            `json:"created_by"`
	// LastUsedAt and Revision are those of the item that is found by hash, which each request reads anyway.
	LastUsedAt time.Time `json:"last_used_at,omitzero"`
	Revision   int64     `json:"-"`
}

func tokenKey(id string) platform.Key { return platform.Key{Partition: "tokens", Sort: id} }

func tokenHashKey(hash string) platform.Key {
	return platform.Key{Partition: JoinKey("token", hash), Sort: "token"}
}

// A token is stored twice rather than indexed: an index lags, and a token must
// start and stop working at once.
var (
	tokens       = Codec[Token]{Place: func(t *Token) platform.Item { return t.item(tokenKey(t.ID)) }}
	tokensByHash = Codec[Token]{Place: func(t *Token) platform.Item { return t.item(tokenHashKey(t.Hash)) }}
	// tokenUses is tokensByHash with a condition, so that noting a use cannot bring back a token that has been revoked.
	tokenUses = Codec[Token]{Place: tokensByHash.Place, Revision: func(t *Token) *int64 { return &t.Revision }}
)

// item gives a limited token a format that the last release refuses. That would ignore the limit, and let it see the whole org.
func (t *Token) item(key platform.Key) platform.Item {
	if t.Brands.IsSet() {
		return platform.Item{Key: key, Format: 2}
	}
	return platform.Item{Key: key}
}

// NoteTokenUse saves the last use of a token that TokenByHash has read.
func NoteTokenUse(t *Token) Change { return tokenUses.Put(t) }

// PutToken saves a new token.
func PutToken(t *Token) Change { return Join(tokens.Put(t), tokensByHash.Put(t)) }

// RemoveToken revokes a token.
func RemoveToken(t *Token) Change { return Join(tokens.Remove(t), tokensByHash.Remove(t)) }

// Token reads a token by its id.
func (s *Store) Token(ctx context.Context, id string) (*Token, error) {
	return tokens.Get(ctx, s, tokenKey(id))
}

// TokenByHash reads the token that a caller presented.
func (s *Store) TokenByHash(ctx context.Context, hash string) (*Token, error) {
	return tokenUses.Get(ctx, s, tokenHashKey(hash))
}

// Tokens reads every token of the deployment, with its last use.
func (s *Store) Tokens(ctx context.Context) ([]*Token, error) {
	all, err := tokens.All(ctx, s, platform.Span{Partition: "tokens"})
	if err != nil {
		return nil, err
	}
	return tokensByHash.GetMany(ctx, s, slicex.Map(all, func(t *Token) platform.Key { return tokenHashKey(t.Hash) }))
}
