package engine

import (
	"errors"
	"math"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/replay"
)

// statusResponse returns the refusal that a server would give a call with that code.
func statusResponse(code int, c *replay.Call, retryAfter time.Duration) *apiserver.Response {
	resource, name := schema.ParseGroupResource(c.Ref.Resource), c.Ref.Name
	injected := errors.New("injected fault")
	var err *apierrors.StatusError
	switch code {
	case http.StatusForbidden:
		err = apierrors.NewForbidden(resource, name, injected)
	case http.StatusNotFound:
		err = apierrors.NewNotFound(resource, name)
	case http.StatusConflict:
		err = apierrors.NewConflict(resource, name, injected)
		if c.Verb == "create" && c.Subresource == "" {
			err = apierrors.NewAlreadyExists(resource, name)
		}
	case http.StatusUnprocessableEntity:
		kind := schema.GroupKind{Group: resource.Group, Kind: c.Ref.Kind}
		err = apierrors.NewInvalid(kind, name, field.ErrorList{field.Forbidden(field.NewPath("spec"), injected.Error())})
	case http.StatusTooManyRequests:
		err = apierrors.NewTooManyRequests("too many requests: "+injected.Error(), 0)
	case http.StatusInternalServerError:
		err = apierrors.NewInternalError(injected)
	case http.StatusServiceUnavailable:
		err = apierrors.NewServiceUnavailable("the server is unavailable: " + injected.Error())
	case http.StatusGatewayTimeout:
		err = apierrors.NewTimeoutError("request did not complete within the allotted time", 0)
	default:
		err = apierrors.NewGenericServerResponse(code, c.Verb, resource, name, injected.Error(), 0, false)
	}
	if retryAfter > 0 {
		if err.ErrStatus.Details == nil {
			err.ErrStatus.Details = &metav1.StatusDetails{}
		}
		err.ErrStatus.Details.RetryAfterSeconds = int32(min(math.Ceil(retryAfter.Seconds()), math.MaxInt32))
	}
	return &apiserver.Response{Code: code, Err: err}
}
