package serve

import (
	"bytes"
	"fmt"
	"os"

	"github.com/google/renameio/v2"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// name is that of the cluster, the user and the context.
const name = "reconsim"

// checkReplaceable keeps a slip such as --kubeconfig ~/.kube/config or --kubeconfig scenario.yaml from costing the user that file.
func checkReplaceable(path string) error {
	switch info, err := os.Lstat(path); {
	case err != nil:
		return nil // It is not there, or writing will say what is wrong.
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a plain file; name a new file for the kubeconfig", path)
	case info.Size() == 0:
		return nil
	}
	existing, err := clientcmd.LoadFromFile(path)
	if err != nil || len(existing.Clusters)+len(existing.AuthInfos) == 0 {
		return fmt.Errorf("%s holds something else; name a new file for the kubeconfig", path)
	}
	delete(existing.Clusters, name)
	delete(existing.AuthInfos, name)
	if len(existing.Clusters)+len(existing.AuthInfos) > 0 {
		return fmt.Errorf("%s is the kubeconfig of another cluster; name a new file", path)
	}
	return nil
}

// writeKubeconfig makes the file appear whole, readable by its owner alone.
func writeKubeconfig(path, address string, authority []byte, token string) (remove func(), err error) {
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: address, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return nil, err
	}
	if err := writePrivately(path, data); err != nil {
		return nil, fmt.Errorf("writing the kubeconfig: %w", err)
	}
	return func() {
		// Another server may have taken the path over since.
		if current, err := os.ReadFile(path); err == nil && bytes.Contains(current, []byte(token)) {
			os.Remove(path)
		}
	}, nil
}

// writePrivately differs from renameio.WriteFile in not keeping the mode of the file that it replaces.
func writePrivately(path string, data []byte) error {
	file, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // only a temporary file is at stake
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
