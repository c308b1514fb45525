package network

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/remotecommand"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/replay"
)

const longestCommand = 200

// connection is a request that the API server passes on to a pod.
type connection struct {
	*Network
	caller Caller
	call   *replay.Call
	req    *apiserver.Request
	w      http.ResponseWriter
	r      *http.Request
}

// Connect answers a request for a pod's exec, log or proxy, or for a Service's proxy. call is how it is logged.
func (n *Network) Connect(
	caller Caller, call *replay.Call, req *apiserver.Request, w http.ResponseWriter, r *http.Request,
) error {
	c := &connection{n, caller, call, req, w, r}
	switch req.Subresource {
	case "exec":
		return c.exec()
	case "log":
		return c.log()
	}
	return c.proxy()
}

// refuse answers as the API server does.
func (c *connection) refuse(failure *Failure) error {
	status := failure.ErrStatus
	status.APIVersion, status.Kind = "v1", "Status"
	c.w.Header().Set("Content-Type", "application/json")
	setRetryAfter(c.w, failure)
	c.w.WriteHeader(int(status.Code))
	return json.NewEncoder(c.w).Encode(&status)
}

// container finds the pod and the container that the request names.
func (c *connection) container() (*corev1.Pod, corev1.ContainerStatus, *Failure) {
	c.mu.Lock()
	defer c.mu.Unlock()
	pod := c.pods[name{Namespace: c.req.Namespace, Name: c.req.Name}]
	status := corev1.ContainerStatus{Name: c.r.URL.Query().Get("container")}
	if pod == nil {
		return nil, status, apierrors.NewNotFound(corev1.Resource("pods"), c.req.Name)
	}
	var names []string
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		names = append(names, container.Name)
	}
	if status.Name == "" && len(pod.Spec.Containers) == 1 {
		status.Name = pod.Spec.Containers[0].Name
	}
	switch {
	case status.Name == "":
		return nil, status, badRequest("a container name must be specified for pod %s, choose one of: %s", pod.Name, names)
	case !slices.Contains(names, status.Name):
		return nil, status, badRequest("container %s is not valid for pod %s", status.Name, pod.Name)
	case c.silent[pod.Spec.NodeName]:
		return nil, status, failed(http.StatusInternalServerError, "", "error dialing backend: node %s", pod.Spec.NodeName)
	}
	if pod.Status.Phase == corev1.PodRunning { // A pod that was written by hand has no more of a status.
		status.State.Running = &corev1.ContainerStateRunning{}
	}
	for _, found := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if found.Name == status.Name {
			status = found
		}
	}
	return pod, status, nil
}

func badRequest(format string, args ...any) *Failure {
	return apierrors.NewBadRequest(fmt.Sprintf(format, args...))
}

// unanswered ends the run. Unlike a dial, an exec or a log has no failure that would stand for "nobody said".
func (c *connection) unanswered(what string) *Failure {
	c.caller.NotModelled(what + "; add it to the scenario's answers, or to a handler of sim.Network")
	return failed(http.StatusNotImplemented, "", "reconsim has no answer for %s", what)
}

func (c *connection) log() error {
	var text string
	failure, _, err := c.caller.Exchange(c.r.Context(), c.call, c.req, c.r.URL.RawQuery, func() *Failure {
		pod, status, failure := c.container()
		if failure != nil || pod.Spec.NodeName == "" {
			return failure
		}
		if status.State.Running == nil && status.State.Terminated == nil && status.LastTerminationState.Terminated == nil {
			reason := cmp.Or(status.State.Waiting, &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}).Reason
			return badRequest("container %q in pod %q is waiting to start: %s", status.Name, pod.Name, reason)
		}
		log := c.offerOf(c.caller, peerOf(pod)).log(status.Name)
		if log == nil {
			return c.unanswered(fmt.Sprintf("the log of container %s in pod/%s", status.Name, pod.Name))
		}
		guarded(c.caller, func() { text = log(status.Name) })
		return nil
	})
	if err != nil {
		return err
	} else if failure != nil {
		return c.refuse(failure)
	}
	if tail, err := strconv.Atoi(c.r.URL.Query().Get("tailLines")); err == nil && tail >= 0 {
		lines := slices.Collect(strings.Lines(text))
		text = strings.Join(lines[max(len(lines)-tail, 0):], "")
	}
	if limit, err := strconv.Atoi(c.r.URL.Query().Get("limitBytes")); err == nil && limit > 0 {
		text = text[:min(len(text), limit)]
	}
	c.w.Header().Set("Content-Type", "text/plain")
	_, err = io.WriteString(c.w, text)
	return err
}

func (c *connection) exec() error {
	query := c.r.URL.Query()
	isSet := func(flag string) bool {
		return query.Has(flag) && query.Get(flag) != "0" && !strings.EqualFold(query.Get(flag), "false")
	}
	options := corev1.PodExecOptions{
		Command: query["command"], Stdin: isSet("stdin"), Stdout: isSet("stdout"), Stderr: isSet("stderr"), TTY: isSet("tty"),
	}
	c.call.Effect = replay.Updates // Over a WebSocket, the verb is get.
	c.call.Command = fmt.Sprintf("%.*s", longestCommand, c.conceal(strings.Join(options.Command, " ")))
	var open *session
	var stdout, stderr bytes.Buffer
	failure, own, err := c.caller.Exchange(c.r.Context(), c.call, c.req, c.r.URL.RawQuery, func() *Failure {
		run, container, failure := c.command(&options)
		if failure != nil {
			return failure
		}
		if open, failure = upgrade(c.w, c.r, &options); failure != nil {
			return failure
		}
		command := Command{Container: container, Args: options.Command, Stdin: open.stdin, Stdout: &stdout, Stderr: &stderr}
		if options.TTY {
			command.Stderr = &stdout
		}
		code := 1
		guarded(c.caller, func() { code = run(command) })
		return exited(code)
	})
	switch {
	case open != nil && err != nil:
		open.finish(nil, nil, apierrors.NewInternalError(err))
	case open != nil && own:
		open.finish(stdout.Bytes(), stderr.Bytes(), failure)
	case open != nil:
		open.finish(nil, nil, failure)
	case err != nil:
		return err
	default:
		return c.refuse(failure)
	}
	return nil
}

func (c *connection) command(options *corev1.PodExecOptions) (run func(Command) int, container string, failure *Failure) {
	pod, status, failure := c.container()
	switch {
	case failure != nil:
		return nil, "", failure
	case pod.Spec.NodeName == "":
		return nil, "", badRequest("pod %s does not have a host assigned", pod.Name)
	case len(options.Command) == 0:
		return nil, "", badRequest("you must specify at least one command for the container")
	case !options.Stdin && !options.Stdout && !options.Stderr:
		return nil, "", badRequest("you must specify at least 1 of stdin, stdout, stderr")
	case status.State.Running == nil:
		return nil, "", failed(http.StatusInternalServerError, "", "container not found (%q)", status.Name)
	}
	if run = c.offerOf(c.caller, peerOf(pod)).exec(status.Name, options.Command); run == nil {
		return nil, "", c.unanswered(fmt.Sprintf("the command %q in pod/%s", c.call.Command, pod.Name))
	}
	return run, status.Name, nil
}

func exited(code int) *Failure {
	if code = int(uint8(code)); code == 0 {
		return nil
	}
	failure := failed(http.StatusInternalServerError, string(remotecommand.NonZeroExitCodeReason), "exit code %d", code)
	failure.ErrStatus.Details = exitDetails(code)
	return failure
}

// proxy makes two calls: one to the API server, and the request that it passes on.
func (c *connection) proxy() error {
	var to route
	failure, _, err := c.caller.Exchange(c.r.Context(), c.call, c.req, c.r.URL.RawQuery, func() *Failure {
		var failure *Failure
		if to, failure = c.proxied(); failure != nil {
			return failure
		}
		if to.failure == nil {
			if _, isHTTP := c.offerOf(c.caller, to.to).listener(to.port); isHTTP {
				return nil
			}
			to = to.failing(replay.Unanswered, "nothing answers HTTP on port %d of %s", to.port, to.to)
		}
		reason := string(to.failure.ErrStatus.Reason)
		return failed(http.StatusServiceUnavailable, reason, "error trying to reach service: %s", to.failure)
	})
	if err != nil {
		return err
	} else if failure != nil {
		return c.refuse(failure)
	}
	passed := c.r.Clone(c.r.Context())
	_, rest, _ := strings.Cut(passed.URL.Path, "/"+c.req.Kind.Plural+"/"+c.req.Name+"/proxy")
	passed.URL.Path, passed.URL.RawPath = cmp.Or(rest, "/"), ""
	if err := c.serveHTTP(c.caller, to, c.w, passed); err != nil {
		return c.refuse(apierrors.NewServiceUnavailable("error trying to reach service: " + err.Error()))
	}
	return nil
}

// proxied follows a name of the form [scheme:]name[:port].
func (c *connection) proxied() (route, *Failure) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, object, portName, valid := utilnet.SplitSchemeNamePort(c.req.Name)
	if !valid {
		return route{}, badRequest("invalid %s request %q", c.req.Kind.Singular, c.req.Name)
	}
	key := name{Namespace: c.req.Namespace, Name: object}
	port, _ := strconv.Atoi(portName) // A Service's port may be named.
	if pod := c.pods[key]; pod != nil && c.req.Kind.Plural == "pods" {
		for _, container := range pod.Spec.Containers {
			for _, declared := range container.Ports {
				port = cmp.Or(port, int(declared.ContainerPort))
			}
		}
		return c.routeTo(pod, cmp.Or(port, 80)), nil
	}
	if service := c.services[key]; service != nil && c.req.Kind.Plural == "services" {
		for _, declared := range service.Spec.Ports {
			if declared.Name == portName || int(declared.Port) == port {
				return c.routeThrough(service, int(declared.Port), 0), nil
			}
		}
		return route{}, apierrors.NewServiceUnavailable(fmt.Sprintf("no endpoints available for service %q", c.req.Name))
	}
	return route{}, apierrors.NewNotFound(c.req.Kind.GVR().GroupResource(), object)
}
