package engine

import (
	"fmt"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

var patchTypes = map[types.PatchType]string{
	types.MergePatchType: "merge", types.JSONPatchType: "json", types.StrategicMergePatchType: "strategic",
	types.ApplyYAMLPatchType: "apply", types.ApplyCBORPatchType: "apply",
}

// describe puts a request in the log's terms. It must come before the server changes the body.
func describe(req *apiserver.Request) *replay.Call {
	logged := &replay.Call{
		Verb:        string(req.Verb),
		Ref:         replay.Ref{Resource: req.Kind.Resource, Kind: req.Kind.GVK.Kind, Namespace: req.Namespace, Name: req.Name},
		Subresource: req.Subresource,
		Labels:      req.List.LabelSelector,
		Fields:      req.List.FieldSelector,
		PatchType:   patchTypes[req.PatchType],
	}
	if !req.Kind.Namespaced {
		logged.Ref.Namespace = ""
	}
	if isQuestion(req) {
		logged.Effect = replay.Reads
	}
	if req.Kind.Resource != "secrets" {
		logged.Patch = string(req.Patch)
	} else if req.Patch != nil && logged.PatchType != "apply" {
		logged.Removals = removalsIn(req.Patch)
	}
	options := &req.Delete
	if eviction, ok := req.Body.(*policyv1.Eviction); ok && eviction.DeleteOptions != nil {
		options = eviction.DeleteOptions
	}
	logged.DryRun = len(req.DryRun) > 0 || len(options.DryRun) > 0
	switch {
	case options.Preconditions != nil:
		logged.IfUID, logged.IfVersion = string(ptr.Deref(options.Preconditions.UID, "")), ptr.Deref(options.Preconditions.ResourceVersion, "")
	case req.Body == nil:
	case req.Verb == apiserver.Update:
		logged.IfUID, logged.IfVersion = string(req.Body.GetUID()), req.Body.GetResourceVersion()
	case req.Name == "":
		if logged.Ref.Name = req.Body.GetName(); logged.Ref.Name == "" {
			logged.GenerateName = req.Body.GetGenerateName()
		}
	}
	return logged
}

// isQuestion reports whether a request is a review or asks for a token, and so is a create that changes nothing.
func isQuestion(req *apiserver.Request) bool {
	return req.Kind.CreateOnly && req.Kind.Resource != "bindings" || req.Subresource == "token"
}

// describeAnswer completes a call with what the server did, and with what the caller got.
func describeAnswer(logged *replay.Call, served, got *apiserver.Response) {
	if created, ok := served.Object.(kinds.Object); ok && logged.Verb == "create" && logged.Subresource == "" {
		logged.Ref.Name = created.GetName()
	}
	logged.Code, logged.Missing = got.Code, missingOf(got.Missing)
	if got.Err == nil {
		return
	}
	status := got.Err.Status()
	logged.Reason, logged.Message = string(status.Reason), status.Message
	if status.Details != nil && len(status.Details.Causes) == 1 && status.Details.Causes[0].Type == policyv1.DisruptionBudgetCause {
		logged.Message = status.Details.Causes[0].Message // It names the budget, which the main message does not.
	}
}

// seenIn lists the versions of the request's own kind that an answer holds.
func seenIn(req *apiserver.Request, response *apiserver.Response) []replay.Version {
	if response.Err != nil || isQuestion(req) {
		return nil
	}
	if obj, ok := response.Object.(kinds.Object); ok && obj.GetObjectKind().GroupVersionKind().Kind == req.Kind.GVK.Kind {
		return []replay.Version{versionOf(req.Kind, obj)}
	}
	if opened, ok := response.Stream.(*stream); ok {
		return opened.initial
	}
	if len(response.Items) == 0 {
		return nil
	}
	seen := make([]replay.Version, len(response.Items))
	for i, item := range response.Items {
		seen[i] = versionOf(req.Kind, item)
	}
	return seen
}

// callText is a call in a few words, such as "patch node/a".
func callText(c *replay.Call) string {
	target := c.Ref
	if target.Name == "" && c.GenerateName != "" {
		target.Name = c.GenerateName + "*"
	}
	if c.Subresource == "eviction" {
		return "evict " + target.String()
	}
	return strings.Join(strings.Fields(fmt.Sprintln(c.Service, c.Verb, target, c.Subresource)), " ")
}
