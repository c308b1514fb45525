package clients

import (
	"encoding/json"
	"net/http"
	goruntime "runtime"
	"slices"
	"strings"

	discoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
)

// serverVersion is the release of Kubernetes whose rules the simulator follows.
func serverVersion() *version.Info {
	return &version.Info{
		Major: "1", Minor: "34", EmulationMajor: "1", EmulationMinor: "34", MinCompatibilityMajor: "1", MinCompatibilityMinor: "33",
		GitVersion: "v1.34.3", GitTreeState: "clean", Compiler: goruntime.Compiler, Platform: "linux/amd64",
	}
}

// describe answers the paths at which the server tells of itself.
func (d httpDoor) describe(r *http.Request, path []string) *reply {
	var rep *reply
	switch path[0] {
	case "healthz", "livez", "readyz":
		return health(r, path)
	case "metrics", "logs", "debug", "openid", ".well-known":
		return plainFormat(r).refusal(notModelled(d.backend, "the path /"+path[0]))
	case "openapi":
		return d.openAPI(r, path[1:])
	case "api", "apis":
		rep = d.discover(r, path)
	case "version":
		if len(path) > 1 {
			return plainFormat(r).refusal(noSuchPath())
		}
		rep = jsonReply(serverVersion())
	case "":
		rep = jsonReply(metav1.RootPaths{Paths: catalogOf(d.backend.Kinds()).paths()})
	default:
		return pageNotFound()
	}
	if rep.code == http.StatusOK && r.Method != http.MethodGet && r.Method != "" {
		return plainFormat(r).refusal(methodNotAllowed())
	}
	return rep
}

func jsonReply(document any) *reply {
	body, err := json.Marshal(document)
	if err != nil {
		return text(http.StatusInternalServerError, err.Error())
	}
	return newReply(http.StatusOK, runtime.ContentTypeJSON, body)
}

func health(r *http.Request, path []string) *reply {
	checks := []string{"ping", "log", "etcd"}
	switch {
	case len(path) > 1 && !slices.Contains(checks, strings.Join(path[1:], "/")):
		return pageNotFound()
	case len(path) == 1 && r.URL.Query().Has("verbose"):
		return text(http.StatusOK, "[+]"+strings.Join(checks, " ok\n[+]")+" ok\n"+path[0]+" check passed\n")
	}
	return text(http.StatusOK, "ok")
}

func (c *catalog) paths() []string {
	paths := []string{"/api", "/api/v1", "/apis", "/healthz", "/livez", "/openapi/v2", "/openapi/v3", "/readyz", "/version"}
	for _, group := range c.groups[1:] {
		paths = append(paths, "/apis/"+group.Name)
		for _, v := range group.Versions {
			paths = append(paths, "/apis/"+v.GroupVersion)
		}
	}
	slices.Sort(paths)
	return paths
}

// discover answers /api and /apis, down to a version.
func (d httpDoor) discover(r *http.Request, path []string) *reply {
	c := catalogOf(d.backend.Kinds())
	core := path[0] == "api"
	if len(path) == 1 {
		if rep := c.aggregatedReply(r, core); rep != nil {
			return rep
		}
	}
	var group string
	if !core && len(path) > 1 {
		group = path[1]
	}
	named := func(kind string) metav1.TypeMeta {
		if core {
			return metav1.TypeMeta{Kind: kind}
		}
		return metav1.TypeMeta{APIVersion: "v1", Kind: kind}
	}
	var document runtime.Object
	switch {
	case len(path) == 1 && core:
		document = &metav1.APIVersions{
			TypeMeta: named("APIVersions"), Versions: []string{"v1"},
			ServerAddressByClientCIDRs: []metav1.ServerAddressByClientCIDR{{ClientCIDR: "0.0.0.0/0", ServerAddress: r.Host}},
		}
	case len(path) == 1:
		document = &metav1.APIGroupList{TypeMeta: named("APIGroupList"), Groups: c.groups[1:]}
	case len(path) == 2 && !core:
		if i := slices.IndexFunc(c.groups, func(g metav1.APIGroup) bool { return g.Name == group }); i > 0 {
			found := c.groups[i]
			found.TypeMeta = named("APIGroup")
			document = &found
		}
	default:
		gv := schema.GroupVersion{Group: group, Version: path[len(path)-1]}
		if list := c.resources[gv.String()]; list != nil {
			document = &metav1.APIResourceList{TypeMeta: named("APIResourceList"), GroupVersion: list.GroupVersion, APIResources: list.APIResources}
		} else if isUnmodelled(d.backend.Kinds(), gv, "") {
			return plainFormat(r).refusal(notModelled(d.backend, "the API "+gv.String()))
		}
	}
	if document == nil {
		return pathNotFound(r, group)
	}
	if _, _, err := negotiation.NegotiateOutputMediaType(r, codecs(), negotiation.DefaultEndpointRestrictions); err != nil {
		return plainFormat(r).refusal(statusOf(err))
	}
	return plainFormat(r).encoded(http.StatusOK, document)
}

var aggregatedKind = discoveryv2.SchemeGroupVersion.WithKind("APIGroupDiscoveryList")

type discoveryShapes struct{ shapes }

func (discoveryShapes) AllowsMediaTypeTransform(_, _ string, target *schema.GroupVersionKind) bool {
	return target == nil || *target == aggregatedKind
}

// aggregatedReply returns nil unless the client prefers the aggregated form.
func (c *catalog) aggregatedReply(r *http.Request, core bool) *reply {
	options, ok := negotiation.NegotiateMediaTypeOptions(r.Header.Get("Accept"), codecs().SupportedMediaTypes(), discoveryShapes{})
	if !ok || options.Convert == nil {
		return nil
	}
	type key struct {
		core      bool
		mediaType string
	}
	mediaType := options.Accepted.MediaType
	body, known := c.replies.Load(key{core, mediaType})
	if !known {
		list := &discoveryv2.APIGroupDiscoveryList{Items: c.aggregated[1:]}
		if core {
			list.Items = c.aggregated[:1]
		}
		list.SetGroupVersionKind(aggregatedKind)
		body = (&format{SerializerInfo: options.Accepted}).encoded(http.StatusOK, list).body
		c.replies.Store(key{core, mediaType}, body)
	}
	return newReply(http.StatusOK, mediaType+";g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList", body.([]byte))
}
