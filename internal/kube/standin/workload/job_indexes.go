package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

const (
	indexVariable = "JOB_COMPLETION_INDEX"
	// mostIndexes bounds what is read from a status that anyone can write.
	mostIndexes = 1 << 20
)

// indexes is a set of an Indexed Job's completion indexes. It is written as "0,1,3-5".
type indexes map[int]bool

// parseIndexes leaves out those from limit up, which a Job that was scaled down no longer has.
func parseIndexes(text string, limit int) indexes {
	set := indexes{}
	for span := range strings.SplitSeq(text, ",") {
		from, to, _ := strings.Cut(span, "-")
		first, err := strconv.Atoi(from)
		last, _ := strconv.Atoi(cmp.Or(to, from))
		for i := first; err == nil && i <= min(last, limit-1, mostIndexes); i++ {
			set[i] = true
		}
	}
	return set
}

func (set indexes) String() string {
	var spans []string
	for all := actor.Sorted(set); len(all) > 0; {
		n := 1
		for n < len(all) && all[n] == all[0]+n {
			n++
		}
		if n < 3 {
			n, spans = 1, append(spans, strconv.Itoa(all[0]))
		} else {
			spans = append(spans, fmt.Sprintf("%d-%d", all[0], all[n-1]))
		}
		all = all[n:]
	}
	return strings.Join(spans, ",")
}

// indexOf returns a pod's completion index, or -1.
func indexOf(pod *corev1.Pod) int {
	if index, err := strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation]); err == nil {
		return index
	}
	return -1
}

func (t *jobTurn) validIndex(index int) bool {
	return 0 <= index && index < indexCount(t.job)
}

func indexCount(job *batchv1.Job) int { return int(ptr.Deref(job.Spec.Completions, 0)) }

func giveIndex(pod *corev1.Pod, job string, index int) {
	const longestPrefix = 58
	text := strconv.Itoa(index)
	pod.GenerateName = job[:min(len(job), longestPrefix-len(text)-2)] + "-" + text + "-"
	pod.Spec.Hostname = job + "-" + text
	pod.Labels[batchv1.JobCompletionIndexAnnotation] = text
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, batchv1.JobCompletionIndexAnnotation, text)
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			if !slices.ContainsFunc(containers[i].Env, func(v corev1.EnvVar) bool { return v.Name == indexVariable }) {
				containers[i].Env = append(containers[i].Env, corev1.EnvVar{Name: indexVariable, ValueFrom: &corev1.EnvVarSource{
					FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['" + batchv1.JobCompletionIndexAnnotation + "']"},
				}})
			}
		}
	}
}
