// Package apiserver is the simulated kube-apiserver: a store, and what every request does to it.
//
// A [Server] has no locks, goroutines or clock. Its owner sends it one [Request] at a time and passes
// the resulting [Change] values on to each [Watcher]. A refusal has the code, reason and message of
// kube-apiserver 1.34. What a real server would do and this one cannot is answered with
// [Response.NotModelled], never with a guess.
package apiserver

import (
	"encoding/binary"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/internal/kube/apiserver/crd"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/rbac"
)

// The resources that have rules of their own here.
const (
	pods            = "pods"
	nodes           = "nodes"
	namespaces      = "namespaces"
	services        = "services"
	claims          = "persistentvolumeclaims"
	budgets         = "poddisruptionbudgets.policy"
	definitions     = "customresourcedefinitions.apiextensions.k8s.io"
	priorityClasses = "priorityclasses.scheduling.k8s.io"
	storageClasses  = "storageclasses.storage.k8s.io"
)

// firstVersion stands for the writes that a real server makes as it starts.
const firstVersion = 100

// Options configure a [Server].
type Options struct {
	// Now is the clock. If nil it is time.Now.
	Now func() time.Time
	// Seed decides UIDs, generated names, cluster IPs and node ports.
	Seed int64
	// ManagedFields makes every write record managedFields at once. Otherwise an object shows them
	// from its first apply on, when they are worked out from its earlier writes.
	ManagedFields bool
	Webhooks      Webhooks
	// Complete, if set, may add to each object that Load is about to store.
	Complete func(kinds.Object)
	// NoDescriptions leaves those out of the standard PriorityClasses, so that stored logs without them still replay.
	NoDescriptions bool
	// GuessWebhooks calls a handler at controller-runtime's path for a kind, although no configuration names it.
	GuessWebhooks bool

	// StoreDefaultRoles makes Load store the default roles and bindings. Otherwise they apply, but cannot be read.
	StoreDefaultRoles bool
	// OwnerReferencePermissions turns on the admission plugin OwnerReferencesPermissionEnforcement.
	OwnerReferencePermissions bool
	// AdminToken, if set, is the administrator's. Every request must then have it, or one that the server issued.
	AdminToken string
	// NoControllers makes it a real server on its own: aggregated ClusterRoles stay as they are stored,
	// and a webhook that nothing serves is down.
	NoControllers bool
	// NoQuotaController makes a write that a ResourceQuota counts not modelled, since nothing keeps count.
	NoQuotaController bool
}

// Server is one cluster's API. Only Kinds is safe for concurrent use.
type Server struct {
	options Options
	random  *rand.Rand
	// version is the latest resourceVersion, and start the one at which history begins.
	version, start uint64
	tables         map[string]*table
	served         atomic.Pointer[kinds.Set]
	// addresses holds the cluster IPs and node ports in use.
	addresses addressBook
	// promised holds, during Load, those that its manifests ask for.
	promised []address
	// restored is set if stored objects may lack defaults, so that a new version cannot share their parts.
	restored           bool
	storesDefaultRoles bool
	// newBytes and oldBytes are the buffers of storedForm.
	newBytes, oldBytes []byte
}

// New returns a server with nothing in it. Call [Server.Load] or [Server.Restore] next.
func New(options Options) *Server {
	if options.Now == nil {
		options.Now = time.Now
	}
	s := &Server{
		options: options,
		random:  rand.New(rand.NewPCG(uint64(options.Seed), 0)),
		version: firstVersion,
		tables:  map[string]*table{},
	}
	s.served.Store(kinds.Builtin())
	return s
}

// Kinds returns what is served now.
func (s *Server) Kinds() *kinds.Set { return s.served.Load() }

// Get returns a stored object, or nil. The resource is named as in [kinds.Kind.Resource].
func (s *Server) Get(resource, namespace, name string) kinds.Object {
	return s.tables[resource].object(objectKey{namespace, name})
}

// List returns the stored objects of a namespace, or of all if it is empty, in the order of a list request.
func (s *Server) List(resource, namespace string) []kinds.Object {
	entries := s.tables[resource].in(namespace)
	objects := make([]kinds.Object, len(entries))
	for i, e := range entries {
		objects[i] = e.obj
	}
	return objects
}

// Do answers a request. It may be called again while it waits in [Handler.Post].
func (s *Server) Do(req *Request) *Response {
	out := &Response{Code: http.StatusOK}
	if err := s.serve(req, out); err != nil {
		out.refuseTo(req.Credentials, err)
	}
	return out
}

func (s *Server) serve(req *Request, out *Response) error {
	kind := req.Kind
	if kind.Custom {
		// The definition may have changed since the client looked the kind up.
		kind = s.Kinds().ByGVR(kind.GVR())
	}
	if kind == nil || req.Subresource != "" && !slices.Contains(kind.Subresources, req.Subresource) {
		return errNoSuchPath
	}
	c := s.newCall(kind, req, out)
	if err := c.authorize(); err != nil {
		return err
	}
	if version := c.customVersion(); version != nil && version.Deprecation != "" {
		c.warn(version.Deprecation)
	} else if kind.Resource == "endpoints" {
		c.warn("v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice")
	}
	if err := c.checkOptions(); err != nil {
		return err
	}
	if req.Subresource != "" {
		return c.serveSubresource()
	}
	if kind.CreateOnly {
		return c.serveUnstored()
	}
	switch req.Verb {
	case Get:
		return c.get()
	case List:
		return c.list()
	case Watch:
		return c.watch()
	case Create:
		return c.create()
	case Update, Patch:
		return c.update()
	case Delete:
		return c.delete()
	case DeleteCollection:
		return c.deleteCollection()
	}
	return errMethodNotAllowed
}

func (c *call) serveSubresource() error {
	name, verb := c.req.Subresource, c.req.Verb
	_, isPart := c.rules.Parts[name]
	switch {
	case name == "binding" && verb == Create:
		return c.bind()
	case name == "eviction" && verb == Create:
		return c.evict()
	case name == "token" && verb == Create:
		return c.issueToken()
	case name == "binding", name == "eviction", name == "token":
		return errMethodNotAllowed
	case name != "status" && name != "scale" && !isPart:
		return notModelled("the subresource " + c.kind.Resource + "/" + name)
	case verb == Get:
		return c.get()
	case verb == Update, verb == Patch:
		return c.update()
	}
	return errMethodNotAllowed
}

// call is one request in progress.
type call struct {
	*Server
	req   *Request
	out   *Response
	user  *rbac.User
	kind  *kinds.Kind
	rules *kinds.Rules
	table *table
	// key is the object in the path. A create fills in the name once it is known.
	key    objectKey
	dryRun bool
	// converted is what convertAhead made, if anything.
	converted kinds.Object
	// readsDifferently is the entry's, for the object that storedForm last made.
	readsDifferently bool
}

func (s *Server) newCall(kind *kinds.Kind, req *Request, out *Response) *call {
	c := &call{Server: s, req: req, out: out, user: rbac.Admin, kind: kind, rules: &kind.Rules, table: s.tableOf(kind)}
	c.key.name = req.Name
	if kind.Namespaced {
		c.key.namespace = req.Namespace
	}
	if kind.Resource == definitions {
		c.rules = crd.Rules
	}
	c.dryRun = len(req.DryRun) > 0
	return c
}

// on returns a call in which the server itself writes to an object, as part of c's request.
func (c *call) on(t *table, key objectKey) *call {
	return c.newCall(t.kind, &Request{Namespace: key.namespace, Name: key.name, FieldManager: serverManager}, c.out)
}

func (c *call) resource() schema.GroupResource { return c.kind.GVR().GroupResource() }

func (c *call) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(c.out.Warnings, warning) {
			c.out.Warnings = append(c.out.Warnings, warning)
		}
	}
}

// find returns the entry of the object in the path.
func (c *call) find() (*entry, error) {
	if e := c.table.entries[c.key]; e != nil {
		return e, nil
	}
	return nil, apierrors.NewNotFound(c.resource(), c.key.name)
}

// now is the time as an object stores it.
func (s *Server) now() metav1.Time { return metav1.Unix(s.options.Now().Unix(), 0) }

func (s *Server) newUID() types.UID {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:8], s.random.Uint64())
	binary.BigEndian.PutUint64(id[8:], s.random.Uint64())
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 // version 4, RFC 4122
	return types.UID(id.String())
}
