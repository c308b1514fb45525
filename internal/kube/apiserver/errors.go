package apiserver

import (
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// notModelled is the error of a request that needs something which the simulator lacks.
type notModelled string

func (n notModelled) Error() string { return "reconsim does not model " + string(n) }

// unreachable is a webhook that is not modelled, on a server that answers as if it were down.
type unreachable struct {
	notModelled
	webhook string
}

var (
	errNoSuchPath       = apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)
	errMethodNotAllowed = apierrors.NewGenericServerResponse(http.StatusMethodNotAllowed, "", schema.GroupResource{}, "", "", 0, false)
	errModified         = errors.New("the object has been modified; please apply your changes to the latest version and try again")
	// errRaced means that another request wrote the object while this one waited for a webhook.
	errRaced = errors.New("the object changed during admission")
)

var statusType = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}

// refuse turns the response into a refusal. Changes already made and warnings stay.
func (r *Response) refuse(err error) {
	status := metav1.Status{Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: err.Error()}
	if down, ok := errors.AsType[unreachable](err); ok {
		r.NotModelled = string(down.notModelled)
		status = apierrors.NewInternalError(fmt.Errorf("failed calling webhook %q: %w", down.webhook, err)).ErrStatus
	} else if missing, ok := errors.AsType[notModelled](err); ok {
		r.NotModelled, status.Code = string(missing), http.StatusNotImplemented
	} else if known, ok := errors.AsType[*apierrors.StatusError](err); ok {
		status = *known.ErrStatus.DeepCopy()
	}
	status.TypeMeta = statusType
	r.Code, r.Err = int(status.Code), &apierrors.StatusError{ErrStatus: status}
	r.Object, r.Items, r.Watcher = nil, nil, nil
}

func badRequest(format string, args ...any) error {
	return apierrors.NewBadRequest(fmt.Sprintf(format, args...))
}

func invalid(obj kinds.Object, errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(obj.GetObjectKind().GroupVersionKind().GroupKind(), obj.GetName(), inKeyOrder(errs))
}

func invalidOptions(kind string, errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: kind}, "", errs)
}

// maxAttempts bounds how often a write starts again because another overtook it during admission.
const maxAttempts = 100

func (c *call) untilNotRaced(attempt func() error) error {
	for range maxAttempts {
		if err := attempt(); !errors.Is(err, errRaced) {
			return err
		}
	}
	return apierrors.NewConflict(c.resource(), c.key.name, errModified)
}
