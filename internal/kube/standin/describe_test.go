package standin_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// compared lists the fields of each kind that are compared, besides its name, labels, annotations, owners and finalizers.
var compared = []struct{ kind, fields string }{
	{"namespace", "spec status"},
	{"node", "spec.unschedulable spec.taints status.conditions"},
	{"deployment", "metadata.generation status"},
	{"replicaset", "spec.replicas spec.minReadySeconds spec.selector status"},
	{"daemonset", "status"},
	{"statefulset", "status"},
	{"controllerrevision", "revision"},
	{"job", "status"},
	{"pod", "spec.nodeName spec.hostname spec.subdomain spec.volumes spec.tolerations spec.affinity.nodeAffinity spec.containers status.phase status.conditions"},
	{"poddisruptionbudget", "status"},
	{"configmap", "data"},
	{"serviceaccount", "secrets"},
	{"cronjob", "status"},
	{"endpoints", "subsets"},
	{"endpointslice", "addressType ports endpoints"},
	{"persistentvolumeclaim", "spec.volumeName status"},
	{"persistentvolume", "spec.claimRef.name spec.capacity status"},
}

var (
	uidPattern   = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	podIPPattern = regexp.MustCompile(`\b10(\.\d+){3}\b`)
	yearPattern  = regexp.MustCompile(`\d{4}(-07-01T)`)
	imagePattern = regexp.MustCompile(`"image":"(.*?)"`)
	framePattern = regexp.MustCompile(`^0/\d+ nodes are available: |\.( no new claims.*| preemption: .*| not found)?$`)
	// Other histories' nodes are turned down for these reasons too.
	foreignObjection = regexp.MustCompile(`untolerated taint|were unschedulable|node affinity/selector|\[NodeAffinity\]`)
)

// describe returns a line for each of the world's objects, without what is left to chance or to the clock.
func (w *world) describe() string {
	var lines, generated []string
	masks := []string{w.name, "@"}
	for _, c := range compared {
		if c.kind == w.stale {
			continue
		}
		kind, namespace, _ := w.locate(c.kind)
		for _, m := range w.list(kind, namespace) {
			u := &unstructured.Unstructured{Object: m}
			claimed, _, _ := unstructured.NestedString(m, "spec", "claimRef", "namespace")
			if !kind.Namespaced && u.GetName() != w.name && !strings.HasPrefix(u.GetName(), w.name+"-") && claimed != w.name {
				continue
			}
			if !w.showDefaults && (u.GetName() == actor.RootCA || c.kind == "serviceaccount") {
				continue
			}
			if at, err := time.Parse(time.RFC3339, u.GetAnnotations()[batchv1.CronJobScheduledTimestampAnnotation]); err == nil {
				masks = append(masks, fmt.Sprint(at.Unix()/60), at.UTC().Format("<15:04>"))
			}
			if c.kind == "replicaset" && u.GetLabels()["pod-template-hash"] != "" || c.kind == "controllerrevision" {
				image := imagePattern.FindStringSubmatch(text(m))[1]
				masks = append(masks, u.GetName()[strings.LastIndex(u.GetName(), "-")+1:], "<"+image+">")
			}
			prefix := u.GetGenerateName()
			if c.kind == "endpointslice" { // An update of a mirrored one drops its generateName.
				prefix = u.GetLabels()["kubernetes.io/service-name"] + "-"
			}
			if prefix != "" && len(u.GetName()) == len(prefix)+5 {
				generated = append(generated, u.GetName(), prefix+"*")
			}
			lines = append(lines, w.line(kind, u, strings.Fields(c.fields)))
		}
	}
	var counts actor.Counts[string]
	for _, line := range lines {
		line = strings.NewReplacer(generated...).Replace(line)
		line = yearPattern.ReplaceAllString(line, "YEAR$1")
		counts.Add(strings.NewReplacer(masks...).Replace(uidPattern.ReplaceAllString(line, "UID")), 1)
	}
	var all strings.Builder
	for _, line := range actor.Sorted(counts) {
		fmt.Fprintf(&all, "%d %s\n", counts[line], line)
	}
	return all.String()
}

func (w *world) line(kind *kinds.Kind, u *unstructured.Unstructured, fields []string) string {
	line := kind.Singular + "/" + u.GetName()
	if u.GetDeletionTimestamp() != nil {
		line += " deleting"
	}
	unstructured.RemoveNestedField(u.Object, "metadata", "annotations", "node.alpha.kubernetes.io/ttl")
	unstructured.RemoveNestedField(u.Object, "metadata", "annotations", corev1.EndpointsLastChangeTriggerTime)
	if u.GetName() == actor.RootCA {
		u.Object["data"].(manifest)["ca.crt"] = strings.HasPrefix(u.Object["data"].(manifest)["ca.crt"].(string), "-----BEGIN CERTIFICATE")
	}
	if status, _ := u.Object["status"].(manifest); kind.Singular == "cronjob" {
		status["scheduleTime"], status["successfulTime"] = status["lastScheduleTime"], status["lastSuccessfulTime"]
	}
	if kind.Singular == "replicaset" { // How many steps a rollout takes depends on timing.
		status := u.Object["status"].(manifest)
		status["observedGeneration"] = status["observedGeneration"] == u.GetGeneration()
	}
	if kind.Singular == "pod" {
		w.trimPod(u.Object)
	}
	if conditions, _, _ := unstructured.NestedFieldNoCopy(u.Object, "status", "conditions"); kind.Singular == "node" {
		for _, c := range conditions.([]any) {
			if c := c.(manifest); c["status"] != "Unknown" { // The wording is then the kubelet's.
				c["reason"], c["message"] = nil, nil
			}
		}
	}
	for _, field := range append([]string{"metadata.labels", "metadata.annotations", "metadata.ownerReferences", "metadata.finalizers"}, fields...) {
		path := strings.Split(field, ".")
		if value, _, _ := unstructured.NestedFieldNoCopy(u.Object, path...); flow(value) != "" {
			line += " " + path[len(path)-1] + "=" + flow(value)
		}
	}
	return line
}

// trimPod keeps what the control plane, not the kubelet, has a say in.
func (w *world) trimPod(pod manifest) {
	spec, status := pod["spec"].(manifest), pod["status"].(manifest)
	if spec["nodeName"] != nil && !w.showNodes {
		spec["nodeName"] = "some"
	}
	container := spec["containers"].([]any)[0].(manifest)
	spec["containers"] = manifest{"image": container["image"], "env": container["env"]}
	tolerations, _ := spec["tolerations"].([]any)
	spec["tolerations"] = slices.DeleteFunc(tolerations, func(t any) bool { return t.(manifest)["tolerationSeconds"] == int64(300) })
	conditions, _ := status["conditions"].([]any)
	kept := manifest{}
	for _, c := range conditions {
		switch c := c.(manifest); {
		case c["type"] == "Ready":
			kept["Ready"] = c["status"]
		case c["type"] == "DisruptionTarget":
			kept["DisruptionTarget"] = fmt.Sprint(c["reason"], ": ", c["message"])
		case c["type"] == "PodScheduled" && c["status"] == "False":
			kept[c["reason"].(string)] = objections(c["message"].(string))
		}
	}
	status["conditions"] = kept
}

// objections returns the reasons in a scheduler's message, without their counts.
func objections(message string) string {
	message = framePattern.ReplaceAllString(message, "")
	var reasons []string
	for reason := range strings.SplitSeq(message, ", ") {
		if !foreignObjection.MatchString(reason) {
			reasons = append(reasons, strings.TrimLeft(reason, "0123456789 "))
		}
	}
	slices.Sort(reasons)
	return "(" + strings.Join(reasons, "; ") + ")"
}

// flow writes a value on one line. Lists are sorted, empty values are left out, and a time shows only that it is set.
func flow(value any) string {
	var parts []string
	open, end := "{", "}"
	switch value := value.(type) {
	case nil:
	case manifest:
		for key, v := range value {
			if s := flow(v); s != "" && !strings.HasPrefix(key, "last") && key != "resourceVersion" {
				if strings.HasSuffix(key, "Time") || key == "timeAdded" {
					s = "set"
				}
				parts = append(parts, key+": "+s)
			}
		}
	case []any:
		open, end = "[", "]"
		for _, v := range value {
			parts = append(parts, flow(v))
		}
	default:
		return podIPPattern.ReplaceAllString(fmt.Sprint(value), "IP")
	}
	if slices.Sort(parts); len(parts) == 0 {
		return ""
	}
	return open + strings.Join(parts, ", ") + end
}
