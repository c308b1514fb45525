package host

import (
	"maps"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
)

// doWithoutPatches gives a main its container as far as stock Go allows: through the process's own environment,
// and with the paths in that and in the arguments, which it returns, led to where the files really are.
func (p *pod) doWithoutPatches() (args []string, err error) {
	kubeconfig, err := p.disk.Path("/.kube/config", true)
	if err == nil {
		err = clientcmd.WriteToFile(*p.Kubeconfig(), kubeconfig)
	}
	if err != nil {
		return nil, err
	}
	swap(p, &clientcmd.RecommendedHomeFile, kubeconfig)

	env := map[string]string{"HOSTNAME": p.given.Hostname}
	for name, value := range p.given.Env {
		env[name] = p.redirect(value)
	}
	maps.Copy(env, map[string]string{
		"KUBECONFIG": kubeconfig, "HOME": filepath.Dir(filepath.Dir(kubeconfig)),
		"KUBERNETES_SERVICE_HOST": "", "KUBERNETES_SERVICE_PORT": "", // These may be a real pod's.
	})
	for name, value := range env {
		before, had := os.LookupEnv(name)
		p.process.AtEndOfRun(func() { setEnv(name, before, had) })
		setEnv(name, value, value != "" || !strings.HasPrefix(name, "KUBERNETES_SERVICE_"))
	}

	namesKubeconfig := func(flag string) bool { return strings.TrimLeft(flag, "-") == "kubeconfig" && flag[0] == '-' }
	for i, arg := range p.given.Args {
		switch flag, value, hasValue := strings.Cut(arg, "="); {
		case hasValue && namesKubeconfig(flag):
			arg = flag + "=" + kubeconfig
		case i > 0 && namesKubeconfig(p.given.Args[i-1]):
			arg = kubeconfig
		case hasValue:
			arg = flag + "=" + p.redirect(value)
		default:
			arg = p.redirect(arg)
		}
		args = append(args, arg)
	}
	return args, nil
}

func (p *pod) redirect(value string) string {
	if !filepath.IsAbs(value) || !p.disk.Holds(filepath.Clean(value)) {
		return value
	}
	return p.Path(value, false)
}

func setEnv(name, value string, isSet bool) {
	if isSet {
		_ = os.Setenv(name, value) // The scenario's names have been checked.
	} else {
		_ = os.Unsetenv(name)
	}
}
