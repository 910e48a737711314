package admin

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"

	"spokesync/internal/auth"
	"spokesync/internal/consent/catalog"
	"spokesync/internal/consent/subscription"
	"spokesync/internal/platform/slicex"
	"spokesync/internal/replay"
	"spokesync/internal/report/audience"
)

// Audience is the group of routes that count and list subscribers.
func Audience(service *audience.Service) Group { return audienceRoutes{service} }

type audienceRoutes struct{ service *audience.Service }

func (g audienceRoutes) Register(a *API) {
	Handle(a, Route{
		ID: "get-audience", Summary: "Count the subscribers, and those who joined and left",
		Method: http.MethodGet, Scope: InConnector, Path: "/audience", Role: auth.Viewer, Reach: auth.ByBrand,
	}, g.read)
	Handle(a, Route{
		ID: "recount-audience", Summary: "Count the subscribers anew, from the contacts",
		Method: http.MethodPost, Scope: InConnector, Path: "/audience/recount", Role: auth.Operator, Status: http.StatusAccepted,
	}, g.recount)
	Handle(a, Route{
		ID: "list-brands", Summary: "List the brands, with their products and fields",
		Method: http.MethodGet, Scope: InConnector, Path: "/brands", Role: auth.Viewer, Reach: auth.ByBrand,
	}, g.brands)
	Handle(a, Route{
		ID: "list-contacts", Summary: "List each person's status with each product, and its proof",
		Method: http.MethodGet, Scope: InConnector, Path: "/contacts", Role: auth.Operator, Reach: auth.ByBrand,
	}, g.list)
	Handle(a, Route{
		ID: "find-contacts", Summary: "List the same for some addresses",
		Method: http.MethodPost, Scope: InConnector, Path: "/contacts/find", Role: auth.Operator, Reach: auth.ByBrand,
	}, g.find)
}

// SelectionQuery picks a brand or a product in a URL.
type SelectionQuery struct {
	Brand   string `query:"brand" maxLength:"100"`
	Product string `query:"product" maxLength:"100" doc:"Without a brand, every brand's product of this name"`
}

type audienceInput struct {
	SelectionQuery
	Period
	By audience.Dimension `query:"by" enum:"day,brand,product,source,form,campaign" default:"day"`
}

func (g audienceRoutes) read(ctx context.Context, by Caller, in *audienceInput) (audience.Audience, error) {
	period, err := replay.Query{Since: in.Since, Until: in.Until}.Filter()
	if err != nil {
		return audience.Audience{}, err
	}
	snapshot, err := g.service.Read(ctx, by.Connector, period.Since, period.Until)
	if err != nil {
		return audience.Audience{}, err
	}
	return snapshot.Audience(audience.Selection(in.SelectionQuery), in.By)
}

// RecountReceipt says that a recount will begin.
type RecountReceipt struct {
	Status string `json:"status" enum:"queued" doc:"The audience has recounting until it has ended"`
}

func (g audienceRoutes) recount(ctx context.Context, by Caller, _ *Nothing) (RecountReceipt, error) {
	return RecountReceipt{Status: "queued"}, g.service.Recount(ctx, by.Actor, by.Connector)
}

// Brand is what an import or an export needs to know of a brand.
type Brand struct {
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Products []string `json:"products"`
	Fields   []string `json:"fields"`
	Dropped  bool     `json:"dropped,omitempty" doc:"The config no longer has it, and it may still have people"`
}

func (g audienceRoutes) brands(ctx context.Context, by Caller, _ *Nothing) (List[Brand], error) {
	brands, err := g.service.Brands(ctx, by.Connector)
	return List[Brand]{Items: slicex.Map(brands, func(b *catalog.Brand) Brand {
		return Brand{ID: b.ID, Name: cmp.Or(b.Name, b.ID), Products: orEmpty(slices.Sorted(maps.Keys(b.Products))), Fields: orEmpty(b.Fields), Dropped: b.Dropped}
	})}, err
}

// ContactFilter picks rows of the list of contacts.
type ContactFilter struct {
	SelectionQuery
	Status subscription.Status `query:"status" enum:"subscribed,unconfirmed,unsubscribed"`
}

func (f ContactFilter) filter() audience.Filter {
	return audience.Filter{Selection: audience.Selection(f.SelectionQuery), Status: f.Status}
}

type contactListing struct {
	ContactFilter
	Paging
}

// ContactList is a page of rows, in no useful order. It may be short, or empty, and still have a next.
type ContactList struct {
	List[audience.Subscription]
	Unreadable []string `json:"unreadable,omitempty" doc:"The keys of contacts that were passed over, because their stored items cannot be read"`
}

func (g audienceRoutes) list(ctx context.Context, by Caller, in *contactListing) (ContactList, error) {
	var page audience.Page
	list, err := Page(in.Paging, func(after string, limit int) (_ []audience.Subscription, _ string, err error) {
		page, err = g.service.List(ctx, by.Actor, by.Connector, in.filter(), after, limit)
		return page.Rows, page.Next, err
	}, func(row audience.Subscription) audience.Subscription { return row })
	return ContactList{List: list, Unreadable: page.Unreadable}, err
}

// FindRequest names people by their addresses.
type FindRequest struct {
	Emails []string `json:"emails" maxItems:"500" doc:"Present or former addresses"`
}

type findInput struct {
	ContactFilter
	Body FindRequest
}

func (g audienceRoutes) find(ctx context.Context, by Caller, in *findInput) (audience.Found, error) {
	return g.service.Find(ctx, by.Actor, by.Connector, in.filter(), in.Body.Emails)
}
