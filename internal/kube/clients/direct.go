package clients

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// maxRetries is how often client-go repeats a request whose answer has a Retry-After header.
const maxRetries = 10

// message is what the Go type of every built-in kind is.
type message interface {
	runtime.Object
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// direct is how the two fake clients reach the backend: what a REST client and the HTTP handler would do
// between them to a request, without the HTTP.
type direct struct {
	backend  apiserver.Backend
	warnings rest.WarningHandlerWithContext
}

// call sends a copy of body, if there is one: an unstructured one for a custom kind. The answer's objects are still the store's.
func (d direct) call(ctx context.Context, req apiserver.Request, body runtime.Object) (*apiserver.Response, error) {
	req.UserAgent = UserAgent
	if err := checkAddress(&req); err != nil {
		return nil, err
	}
	if refusal := route(d.backend, &req); refusal != nil {
		return nil, refusal
	}
	if req.Verb == apiserver.Patch {
		if refusal := checkPatchType(&req); refusal != nil {
			return nil, refusal
		}
	}
	for retries := 0; ; retries++ {
		resp, err := d.attempt(ctx, req, body)
		switch {
		case err == nil:
		case repeatsAfter(&req, err) && retries < maxRetries:
			if err := sleep(ctx, resetRetryAfter); err != nil {
				return nil, err
			}
			continue
		case repeatsAfter(&req, err) && req.Verb == apiserver.Watch:
			return endedWatch(), nil
		default:
			return nil, err
		}
		for _, warning := range resp.Warnings {
			d.warnings.HandleWarningHeaderWithContext(ctx, 299, "-", warning)
		}
		if resp.Err == nil {
			return resp, nil
		}
		status := resp.Err.ErrStatus.DeepCopy()
		mayRetry := status.Code == http.StatusTooManyRequests || status.Code >= http.StatusInternalServerError
		if !mayRetry || status.Details == nil || status.Details.RetryAfterSeconds <= 0 || retries == maxRetries {
			dropKind(status)
			return nil, &apierrors.StatusError{ErrStatus: *status}
		}
		if err := sleep(ctx, time.Duration(status.Details.RetryAfterSeconds)*time.Second); err != nil {
			return nil, err
		}
	}
}

func (d direct) attempt(ctx context.Context, req apiserver.Request, body runtime.Object) (*apiserver.Response, error) {
	if len(req.Patch) > maxBody {
		return nil, tooLarge()
	}
	if req.Kind.Custom && body != nil {
		req.Body = body.DeepCopyObject().(kinds.Object)
	} else if body != nil {
		sent, err := asReceived(body)
		if err != nil {
			return nil, err
		}
		if refusal := setBody(&req, sent); refusal != nil {
			return nil, refusal
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	resp, err := d.backend.Call(ctx, &req)
	if err != nil {
		return nil, transportError(&req, err)
	}
	return resp, nil
}

// asReceived copies an object through protobuf. That is about as quick as a deep copy, and loses exactly
// what a real request does: parts of seconds, and the difference between empty and nil.
func asReceived(obj runtime.Object) (runtime.Object, error) {
	sent, ok := obj.(message)
	if !ok || reflect.ValueOf(obj).IsNil() {
		return nil, fmt.Errorf("cannot send %T as a built-in kind", obj)
	}
	wire, err := sent.Marshal()
	if err != nil {
		return nil, err
	}
	if len(wire) > maxBody {
		return nil, tooLarge()
	}
	received := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(message)
	return received, received.Unmarshal(wire)
}

// checkAddress refuses what client-go would not send.
func checkAddress(req *apiserver.Request) error {
	named := req.Subresource != "" || req.Verb == apiserver.Get || req.Verb == apiserver.Update ||
		req.Verb == apiserver.Patch || req.Verb == apiserver.Delete
	if named && req.Name == "" {
		return errors.New("resource name may not be empty")
	}
	if problems := rest.IsValidPathSegmentName(req.Namespace); len(problems) > 0 {
		return fmt.Errorf("invalid namespace %q: %v", req.Namespace, problems)
	}
	if problems := rest.IsValidPathSegmentName(req.Name); len(problems) > 0 {
		return fmt.Errorf("invalid resource name %q: %v", req.Name, problems)
	}
	return nil
}

// ownCopy returns what a typed client would decode: a copy without apiVersion and kind.
func ownCopy(stored runtime.Object) runtime.Object {
	obj := stored.DeepCopyObject()
	dropKind(obj)
	return obj
}

func ownList(kind *kinds.Kind, resp *apiserver.Response) (runtime.Object, error) {
	list, refusal := typedList(kind, resp, false)
	if refusal != nil {
		return nil, refusal
	}
	return ownCopy(list), nil
}
