package public

import (
	"net/http"

	"spokesync/internal/consent/subscription"
	"spokesync/internal/web/api"
)

// Addresses is POST /api/subscriptions/address, by which a site's server changes a person's address.
type Addresses struct{}

// Register adds the route.
func (Addresses) Register(a *API) { a.Handle("POST /api/subscriptions/address", a.changeAddress) }

func (a *API) changeAddress(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	key, err := a.Auth.Key(ctx, api.BearerOf(r))
	if err != nil {
		return err
	}
	body, err := ReadBody(w, r, subscription.MaxRequestBytes)
	if err != nil {
		return err
	}
	idempotency, err := IdempotencyKey(r, true)
	if err != nil {
		return err
	}
	change, err := subscription.ParseAddressChange(body)
	if err != nil {
		return err
	}
	conn, cfg, err := a.Directory.Active(ctx, key.Connector)
	if err != nil {
		return err
	}
	receipt, err := a.Book(conn, cfg).ChangeAddress(ctx, change, key.BrandID, idempotency)
	if err != nil {
		return err
	}
	api.JSON(w, AcceptedStatus(receipt), ReceiptOf(receipt))
	return nil
}
