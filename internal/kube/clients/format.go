package clients

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/table"
)

var codecs = sync.OnceValue(func() runtime.NegotiatedSerializer {
	return serializer.NewCodecFactory(kinds.Scheme()).WithoutConversion()
})

// textCodecs are those of custom resources, which have no protobuf form.
var textCodecs = sync.OnceValue(func() runtime.NegotiatedSerializer {
	offered := slices.DeleteFunc(slices.Clone(codecs().SupportedMediaTypes()), func(info runtime.SerializerInfo) bool { return !info.EncodesAsText })
	return someCodecs{codecs(), offered}
})

type someCodecs struct {
	runtime.NegotiatedSerializer
	offered []runtime.SerializerInfo
}

func (c someCodecs) SupportedMediaTypes() []runtime.SerializerInfo { return c.offered }

// The shapes, other than its own, in which a client can ask for an object.
const (
	asTable        = "Table"
	asMetadata     = "PartialObjectMetadata"
	asMetadataList = "PartialObjectMetadataList"
)

// format is how the client wants its answer.
type format struct {
	runtime.SerializerInfo
	// compactJSON allows a short cut for custom resources.
	compactJSON bool
	// as is the shape asked for. It is empty for the object itself.
	as schema.GroupVersionKind

	kind          *kinds.Kind
	includeObject metav1.IncludeObjectPolicy
	now           func() time.Time
}

// shapes tells the negotiation what can be made of a resource.
type shapes struct{ custom bool }

func (s shapes) AllowsMediaTypeTransform(_, subtype string, target *schema.GroupVersionKind) bool {
	isText := subtype == "json" || subtype == "yaml"
	if target == nil {
		return isText || !s.custom
	}
	if target.Group != metav1.GroupName || target.Version != "v1" && target.Version != "v1beta1" {
		return false
	}
	return target.Kind == asMetadata || target.Kind == asMetadataList || target.Kind == asTable && isText
}

func (shapes) AllowsServerVersion(string) bool       { return false }
func (shapes) AllowsStreamSchema(stream string) bool { return stream == "watch" }

func negotiate(r *http.Request, req *apiserver.Request) (*format, *apierrors.StatusError) {
	custom := req.Kind.Custom && req.Subresource != "scale"
	options, info, err := negotiation.NegotiateOutputMediaType(r, codecs(), shapes{custom})
	if err != nil {
		return nil, statusOf(err)
	}
	if req.Verb == apiserver.Watch && info.StreamSerializer == nil {
		_, streams := negotiation.MediaTypesForSerializer(codecs())
		return nil, statusOf(negotiation.NewNotAcceptableError(streams))
	}
	f := &format{SerializerInfo: info, kind: req.Kind}
	f.compactJSON = info.MediaType == runtime.ContentTypeJSON && info.Serializer != info.PrettySerializer
	if options.Convert != nil {
		f.as = *options.Convert
	}
	if f.as.Kind == asTable {
		switch f.includeObject = metav1.IncludeObjectPolicy(r.URL.Query().Get("includeObject")); f.includeObject {
		case "", metav1.IncludeMetadata, metav1.IncludeObject, metav1.IncludeNone:
		default:
			return nil, apierrors.NewBadRequest(fmt.Sprintf("Unable to convert to Table as requested: includeObject: Invalid value: %q: must be 'Metadata', 'Object', 'None', or empty", f.includeObject))
		}
	}
	return f, nil
}

// plainFormat is for an answer that has one shape. If the client accepts nothing on offer, it is JSON.
func plainFormat(r *http.Request) *format {
	_, info, err := negotiation.NegotiateOutputMediaType(r, codecs(), negotiation.DefaultEndpointRestrictions)
	if err != nil {
		info = codecs().SupportedMediaTypes()[0]
	}
	return &format{SerializerInfo: info}
}

// clockOf gives the time from which tables count ages: the backend's, if it has a clock.
func clockOf(backend apiserver.Backend) func() time.Time {
	if clock, ok := backend.(interface{ Now() time.Time }); ok {
		return clock.Now
	}
	return time.Now
}

func (f *format) encode(obj runtime.Object) ([]byte, error) {
	var out bytes.Buffer
	if custom, ok := obj.(runtime.Unstructured); ok && f.compactJSON {
		// Going through MarshalJSON would scan the bytes a second time.
		err := json.NewEncoder(&out).Encode(custom.UnstructuredContent())
		return out.Bytes(), err
	}
	err := f.Serializer.Encode(obj, &out)
	return out.Bytes(), err
}

func (f *format) encoded(code int, obj runtime.Object) *reply {
	body, err := f.encode(obj)
	if err != nil {
		return text(http.StatusInternalServerError, err.Error())
	}
	return newReply(code, f.MediaType, body)
}

func (f *format) object(code int, obj runtime.Object) *reply {
	shaped, refusal := f.shape(obj)
	if refusal != nil {
		return f.refusal(refusal)
	}
	return f.encoded(code, shaped)
}

// shape gives one object the shape that was asked for. A Status keeps its own.
func (f *format) shape(obj runtime.Object) (runtime.Object, *apierrors.StatusError) {
	item, ok := obj.(kinds.Object)
	switch {
	case !ok || f.as.Empty():
		return obj, nil
	case f.as.Kind == asTable:
		return f.table([]kinds.Object{item}, metav1.ListMeta{ResourceVersion: item.GetResourceVersion()})
	case f.as.Kind == asMetadata:
		return f.metadata(item), nil
	}
	return nil, f.wrongShape("not a list", "")
}

func (f *format) wrongShape(is, suffix string) *apierrors.StatusError {
	goType := packageOf(f.kind.GVK) + "." + f.kind.GVK.Kind
	if f.kind.Custom {
		goType = "unstructured.Unstructured"
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusNotAcceptable, Reason: metav1.StatusReasonNotAcceptable,
		Message: fmt.Sprintf("you requested %s, but the requested object is %s (*%s%s)", f.as.Kind, is, goType, suffix),
	}}
}

func (f *format) metadata(obj kinds.Object) *metav1.PartialObjectMetadata {
	partial := meta.AsPartialObjectMetadata(obj)
	partial.SetGroupVersionKind(f.as.GroupVersion().WithKind(asMetadata))
	return partial
}

func (f *format) table(items []kinds.Object, listMeta metav1.ListMeta) (runtime.Object, *apierrors.StatusError) {
	result, err := table.Of(f.kind, items, f.now())
	if err != nil {
		return nil, statusOf(err)
	}
	result.SetGroupVersionKind(f.as)
	result.ListMeta = listMeta
	for i, item := range items {
		switch f.includeObject {
		case metav1.IncludeNone:
		case metav1.IncludeObject:
			result.Rows[i].Object.Object = item
		default:
			result.Rows[i].Object.Object = f.metadata(item)
		}
	}
	return result, nil
}

func (f *format) list(resp *apiserver.Response) *reply {
	var list runtime.Object
	var refusal *apierrors.StatusError
	switch {
	case f.as.Kind == asTable:
		list, refusal = f.table(resp.Items, resp.ListMeta)
	case f.as.Kind == asMetadata:
		refusal = f.wrongShape("a list", "List")
	case f.as.Kind == asMetadataList:
		partial := &metav1.PartialObjectMetadataList{ListMeta: resp.ListMeta}
		partial.SetGroupVersionKind(f.as)
		for _, item := range resp.Items {
			partial.Items = append(partial.Items, *f.metadata(item))
		}
		list = partial
	case f.kind.Custom:
		list = customList(f.kind, resp)
	default:
		list, refusal = typedList(f.kind, resp, f.EncodesAsText)
	}
	if refusal != nil {
		return f.refusal(refusal)
	}
	return f.encoded(resp.Code, list)
}

func listKind(kind *kinds.Kind) schema.GroupVersionKind {
	if kind.Custom {
		return kind.GVK.GroupVersion().WithKind(kind.Definition.Spec.Names.ListKind)
	}
	return kind.GVK.GroupVersion().WithKind(kind.GVK.Kind + "List")
}

// typedList returns a list whose items have no apiVersion or kind. They share memory with the store.
// Having no items is [] as text, and nil once it has been through protobuf.
func typedList(kind *kinds.Kind, resp *apiserver.Response, asText bool) (runtime.Object, *apierrors.StatusError) {
	list, err := kinds.Scheme().New(listKind(kind))
	if err != nil {
		return nil, statusOf(err)
	}
	items := make([]runtime.Object, len(resp.Items))
	for i, item := range resp.Items {
		items[i] = item
	}
	if len(items) > 0 || asText {
		if err := meta.SetList(list, items); err != nil {
			return nil, statusOf(err)
		}
	}
	list.GetObjectKind().SetGroupVersionKind(listKind(kind))
	*list.(metav1.ListMetaAccessor).GetListMeta().(*metav1.ListMeta) = resp.ListMeta
	if err := meta.EachListItem(list, func(item runtime.Object) error { dropKind(item); return nil }); err != nil {
		return nil, statusOf(err)
	}
	return list, nil
}

func dropKind(obj runtime.Object) { obj.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{}) }

func customList(kind *kinds.Kind, resp *apiserver.Response) runtime.Object {
	items := make([]any, len(resp.Items))
	for i, item := range resp.Items {
		items[i] = item.(*unstructured.Unstructured).Object
	}
	list := &unstructured.Unstructured{Object: map[string]any{
		"items":    items,
		"metadata": map[string]any{"continue": resp.ListMeta.Continue, "resourceVersion": resp.ListMeta.ResourceVersion},
	}}
	list.SetGroupVersionKind(listKind(kind))
	list.SetRemainingItemCount(resp.ListMeta.RemainingItemCount)
	return list
}
