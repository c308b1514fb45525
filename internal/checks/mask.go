package checks

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

var (
	uidPattern  = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	timePattern = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z| ?[+-]\d\d:?\d\d( [A-Z]+)?)?`)
	namePattern = regexp.MustCompile(`[a-zA-Z0-9][-.a-zA-Z0-9]*`)
	numbers     = regexp.MustCompile(`\d+(\.\d+)?`)

	// Generations and ports are handed out by the server. The rest count tries or measure time.
	unsteadyNames = regexp.MustCompile(`(?i)generation|resource-?version|nodeport`)
	talliedNames  = regexp.MustCompile(`(?i)attempt|retries|retry-?count|^tries|(failure|error|reconcile|restart)-?count|^failures$|duration$|elapsed|uptime|latency`)
)

const maxValueLength = 200

// masker takes out of values what chance or timing put there.
type masker struct {
	// aliases maps generated names and assigned addresses to what stands for them.
	aliases map[string]string
}

func newMasker() masker { return masker{aliases: map[string]string{}} }

func (m masker) learn(one *lifetime) {
	if one.group.generated {
		m.aliases[one.ref.Name] = one.group.ref.Name
	}
	for _, address := range addressesOf(one) {
		if address != "" && address != corev1.ClusterIPNone {
			m.aliases[address] = "<ip>"
		}
	}
}

func addressesOf(one *lifetime) []string {
	switch one.ref.Resource {
	case "pods":
		if pod, err := replay.As[corev1.Pod](one.last); err == nil {
			return []string{pod.Status.PodIP, pod.Status.HostIP}
		}
	case "services":
		if service, err := replay.As[corev1.Service](one.last); err == nil {
			return []string{service.Spec.ClusterIP}
		}
	}
	return nil
}

func (m masker) text(text string) string {
	if strings.Count(text, "-") >= 2 {
		text = timePattern.ReplaceAllString(uidPattern.ReplaceAllString(text, "<uid>"), "<time>")
	}
	return replaceNames(text, m.aliases)
}

// replaceNames swaps whole names, also where they are labels of a DNS name or parts of a path.
func replaceNames(text string, aliases map[string]string) string {
	if len(aliases) == 0 {
		return text
	}
	return namePattern.ReplaceAllStringFunc(text, func(name string) string {
		if alias, ok := aliases[name]; ok {
			return alias
		}
		labels := strings.Split(name, ".")
		for i, label := range labels {
			if alias, ok := aliases[label]; ok {
				labels[i] = alias
			}
		}
		return strings.Join(labels, ".")
	})
}

func (m masker) value(ref replay.Ref, path, value string) string {
	if ref.Resource == "pods" && path == "spec.nodeName" {
		return "<node>"
	}
	if value = m.text(value); lastName(path) == "message" {
		value = numbers.ReplaceAllString(value, "#")
	}
	if len(value) > maxValueLength {
		return strings.ToValidUTF8(value[:maxValueLength/2], "") + "… " + words.Digest(value)
	}
	return value
}

// unsteady reports whether a field is known by its name to depend on timing or on retries.
func unsteady(path string) bool {
	name := lastName(path)
	if path == "metadata.annotations.deployment.kubernetes.io/revision" {
		return true
	}
	return unsteadyNames.MatchString(name) || bookkeeping(path) && talliedNames.MatchString(name)
}

// bookkeeping reports whether a path is where controllers keep notes on their own progress.
func bookkeeping(path string) bool {
	return strings.HasPrefix(path, "status.") || strings.HasPrefix(path, "metadata.annotations.")
}

func lastName(path string) string { return path[strings.LastIndexAny(path, "./")+1:] }
