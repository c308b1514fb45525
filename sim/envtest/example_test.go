package envtest_test

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/sim/envtest"
)

// An environment is used as controller-runtime's is, and starts no binary.
func ExampleEnvironment() {
	env := &envtest.Environment{}
	config, err := env.Start()
	runtime.Must(err)
	defer func() { runtime.Must(env.Stop()) }()

	c, err := client.New(config, client.Options{})
	runtime.Must(err)
	secret := &corev1.Secret{}
	secret.Namespace, secret.Name = "nowhere", "password"
	fmt.Println(c.Create(context.Background(), secret))
	// Output: namespaces "nowhere" not found
}
