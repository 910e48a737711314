package sandbox

import (
	"net/url"
	"regexp"
	"strings"
)

type handler func(*Sandbox, *call) reply

type access bool

const (
	reads  access = false
	writes access = true
)

type route struct {
	operation string // its name in Calls
	pattern   string
	access    access
	pool      pool
	scopes    string // all are needed; {type} and {to} stand for the path's object types
	serve     handler
}

const (
	objectsPath      = " /crm/objects/{version}/{type}"
	propertiesPath   = " /crm/properties/{version}/{type}"
	listsPath        = " /crm/lists/{version}"
	associationsPath = " /crm/associations/{version}/{type}/{to}"
	preferencesPath  = " /communication-preferences/{version}"
	formsPath        = " /submissions/v3/integration"
)

// routes are tried in order, so a fixed word stands before a parameter.
var routes = []route{
	{"objects.upsert", "POST" + objectsPath + "/batch/upsert", writes, general, writeObjects, withBody((*Sandbox).batchUpsert)},
	{"objects.create", "POST" + objectsPath + "/batch/create", writes, general, writeObjects, withBody((*Sandbox).batchCreate)},
	{"objects.update", "POST" + objectsPath + "/batch/update", writes, general, writeObjects, withBody((*Sandbox).batchUpdate)},
	{"objects.archive", "POST" + objectsPath + "/batch/archive", writes, general, writeObjects, withBody((*Sandbox).batchArchive)},
	{"objects.read", "POST" + objectsPath + "/batch/read", reads, general, readObjects, withBody((*Sandbox).batchRead)},
	{"objects.search", "POST" + objectsPath + "/search", reads, searches, readObjects, withBody((*Sandbox).search)},
	{"objects.merge", "POST" + objectsPath + "/merge", writes, general, writeObjects, withBody((*Sandbox).mergeObjects)},
	{"objects.erase", "POST" + objectsPath + "/gdpr-delete", writes, general, writeObjects, withBody((*Sandbox).eraseObject)},
	{"objects.list", "GET" + objectsPath, reads, general, readObjects, (*Sandbox).listObjects},
	{"object.create", "POST" + objectsPath, writes, general, writeObjects, withBody((*Sandbox).createObject)},
	{"object.read", "GET" + objectsPath + "/{id}", reads, general, readObjects, (*Sandbox).getObject},
	{"object.update", "PATCH" + objectsPath + "/{id}", writes, general, writeObjects, withBody((*Sandbox).patchObject)},
	{"object.archive", "DELETE" + objectsPath + "/{id}", writes, general, writeObjects, (*Sandbox).deleteObject},

	{"properties.list", "GET" + propertiesPath, reads, general, readSchemas, (*Sandbox).listProperties},
	{"property.read", "GET" + propertiesPath + "/{name}", reads, general, readSchemas, (*Sandbox).getProperty},
	{"property.create", "POST" + propertiesPath, writes, general, writeSchemas, withBody((*Sandbox).createProperty)},

	{"list.create", "POST" + listsPath, writes, general, writeLists, withBody((*Sandbox).createList)},
	{"lists.read", "GET" + listsPath, reads, general, readLists, (*Sandbox).getLists},
	{"lists.search", "POST" + listsPath + "/search", reads, general, readLists, withBody((*Sandbox).searchLists)},
	{"list.read", "GET" + listsPath + "/{list}", reads, general, readLists, (*Sandbox).getList},
	{"list.read", "GET" + listsPath + "/object-type-id/{type}/name/{name}", reads, general, readLists, (*Sandbox).getListByName},
	{"list.delete", "DELETE" + listsPath + "/{list}", writes, general, writeLists, (*Sandbox).deleteList},
	{"list.add", "PUT" + listsPath + "/{list}/memberships/add", writes, general, changeMembers, withBody((*Sandbox).addMembers)},
	{"list.remove", "PUT" + listsPath + "/{list}/memberships/remove", writes, general, changeMembers, withBody((*Sandbox).removeMembers)},
	{"list.add-and-remove", "PUT" + listsPath + "/{list}/memberships/add-and-remove", writes, general, changeMembers, withBody((*Sandbox).addAndRemoveMembers)},
	{"list.members", "GET" + listsPath + "/{list}/memberships", reads, general, readLists, (*Sandbox).getMembers},
	{"membership.read", "GET" + listsPath + "/records/{type}/{id}/memberships", reads, general, readLists, (*Sandbox).getMemberships},
	{"memberships.read", "POST" + listsPath + "/records/memberships/batch/read", reads, general, readLists, withBody((*Sandbox).batchReadMemberships)},

	{"associations.default", "POST" + associationsPath + "/batch/associate/default", writes, associations, writeLinks, withBody((*Sandbox).associateDefault)},
	{"associations.create", "POST" + associationsPath + "/batch/create", writes, associations, writeLinks, withBody((*Sandbox).associateLabelled)},
	{"associations.read", "POST" + associationsPath + "/batch/read", reads, associations, readLinks, withBody((*Sandbox).readAssociations)},
	{"associations.archive", "POST" + associationsPath + "/batch/archive", writes, associations, writeLinks, withBody((*Sandbox).archiveAssociations)},
	{"associations.unlabel", "POST" + associationsPath + "/batch/labels/archive", writes, associations, writeLinks, withBody((*Sandbox).archiveLabels)},
	{"labels.list", "GET" + associationsPath + "/labels", reads, associations, readLinks, (*Sandbox).listLabels},

	{"definitions.list", "GET" + preferencesPath + "/definitions", reads, general, readPreference, (*Sandbox).listDefinitions},
	{"statuses.write", "POST" + preferencesPath + "/statuses/batch/write", writes, general, writePreferences, withBody((*Sandbox).batchWriteStatuses)},
	{"statuses.read", "POST" + preferencesPath + "/statuses/batch/read", reads, general, readPreferences, forAddresses((*Sandbox).readStatuses)},
	{"optouts.write", "POST" + preferencesPath + "/statuses/batch/unsubscribe-all", writes, general, writePreferences, forAddresses((*Sandbox).unsubscribeAll)},
	{"optouts.read", "POST" + preferencesPath + "/statuses/batch/unsubscribe-all/read", reads, general, readPreferences, forAddresses((*Sandbox).readWideStatuses)},
	{"status.write", "POST" + preferencesPath + "/statuses/{email}", writes, general, writePreference, withBody((*Sandbox).writeStatus)},
	{"status.read", "GET" + preferencesPath + "/statuses/{email}", reads, general, readPreference, forAddress((*Sandbox).readStatuses)},
	{"optout.write", "POST" + preferencesPath + "/statuses/{email}/unsubscribe-all", writes, general, writePreference, forAddress((*Sandbox).unsubscribeAll)},
	{"optout.read", "GET" + preferencesPath + "/statuses/{email}/unsubscribe-all", reads, general, readPreference, forAddress((*Sandbox).readWideStatuses)},
	{"timeline.read", "GET /email/public/v1/subscriptions/timeline", reads, general, readTimeline, (*Sandbox).getTimeline},

	{"brands.list", "GET /business-units/public/{version}/business-units/user/{user}", reads, general, "business_units_view.read", (*Sandbox).listBrands},
	{"account.details", "GET /account-info/{version}/details", reads, general, "oauth", (*Sandbox).getAccount},
	{"account.usage", "GET /account-info/{version}/api-usage/daily/private-apps", reads, general, "oauth", (*Sandbox).getUsage},

	{"form.submit", "POST" + formsPath + "/secure/submit/{portal}/{form}", writes, general, "forms", withBody((*Sandbox).submitForm)},
	{"form.submit", "POST" + formsPath + "/submit/{portal}/{form}", writes, anonymous, "", withBody((*Sandbox).submitForm)},
}

var datedVersion = regexp.MustCompile(`^\d{4}-\d{2}$`)

func findRoute(method, escapedPath string) (*route, map[string]string) {
	segments := split(method+" "+escapedPath, "/")
	for i := range routes {
		if params, ok := routes[i].match(segments); ok {
			return &routes[i], params
		}
	}
	return nil, nil
}

func (r *route) match(segments []string) (map[string]string, bool) {
	if strings.Count(r.pattern, "/")+1 != len(segments) {
		return nil, false
	}
	params := map[string]string{}
	for i, want := range strings.Split(r.pattern, "/") {
		got, err := url.PathUnescape(segments[i])
		switch {
		case err != nil, want == "{version}" && !datedVersion.MatchString(got):
			return nil, false
		case strings.HasPrefix(want, "{"):
			params[strings.Trim(want, "{}")] = got
		case want != got:
			return nil, false
		}
	}
	return params, true
}
