package zoo

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/internal/runtime/exact"
)

const configuredAnnotation = "zoo.reconsim.io/configured"

// configurer gives an app's pods its message, and reports what they serve. It reaches them
// as operators do: with a transport of its own, and with client-go's executor.
type configurer struct {
	operator
	web       *http.Client
	clientset kubernetes.Interface
}

// setUpConfigurer takes any reply from a pod for success, and so marks as configured a pod that refused.
func setUpConfigurer(o operator) error {
	if !exact.Active() {
		return errors.New("on stock Go it would dial real addresses; build it with simrun build")
	}
	clientset, err := kubernetes.NewForConfig(o.mgr.GetConfig())
	if err != nil {
		return err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: time.Second}).DialContext}
	c := configurer{o, &http.Client{Transport: transport, Timeout: 10 * time.Second}, clientset}
	return o.control().For(&App{}).Owns(&appsv1.Deployment{}).Watches(&corev1.Pod{}, itsApp).Complete(each(o, c.sync))
}

func (c configurer) sync(ctx context.Context, app *App) error {
	deployment := deploymentOf(app)
	if err := c.ensure(ctx, app, deployment, func() { deployment.Spec.Replicas = new(app.Spec.Replicas) }); err != nil {
		return err
	}
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.InNamespace(app.Namespace), labelsOf(app)); err != nil {
		return err
	}
	var served []string
	for i := range pods.Items {
		pod := &pods.Items[i]
		if pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil {
			continue
		}
		if err := c.configure(ctx, pod, app.Spec.Message); err != nil {
			return err
		}
		message, err := c.exec(ctx, pod, "appctl", "show")
		if err != nil {
			return err
		}
		served = append(served, message)
	}
	slices.Sort(served)
	return c.report(ctx, app, AppStatus{Replicas: int32(len(served)), Value: strings.Join(slices.Compact(served), ",")})
}

func (c configurer) configure(ctx context.Context, pod *corev1.Pod, message string) error {
	// A container that restarts forgets its message.
	mark := fmt.Sprint(message, "/", pod.Status.ContainerStatuses[0].RestartCount)
	if pod.Annotations[configuredAnnotation] == mark {
		return nil
	}
	address := "http://" + net.JoinHostPort(pod.Status.PodIP, "8080") + "/message"
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, address, strings.NewReader(message))
	if err != nil {
		return err
	}
	response, err := c.web.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusNoContent && !c.Buggy {
		return fmt.Errorf("configuring %s: %s", pod.Name, response.Status)
	}
	if _, err := c.exec(ctx, pod, "appctl", "reload"); err != nil {
		return err
	}
	before := client.MergeFromWithOptions(pod.DeepCopy(), client.MergeFromWithOptimisticLock{})
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, configuredAnnotation, mark)
	return c.Patch(ctx, pod, before)
}

func (c configurer) exec(ctx context.Context, pod *corev1.Pod, command ...string) (string, error) {
	request := c.clientset.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
		SubResource("exec").VersionedParams(&corev1.PodExecOptions{Container: "main", Command: command, Stdout: true}, scheme.ParameterCodec)
	executor, err := remotecommand.NewSPDYExecutor(c.mgr.GetConfig(), http.MethodPost, request.URL())
	if err != nil {
		return "", err
	}
	var output strings.Builder
	if err := executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: &output}); err != nil {
		return "", err
	}
	return strings.TrimSpace(output.String()), nil
}
