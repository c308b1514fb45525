package yamlfile

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// ModuleFolder returns where a Go module is, in the version that the module around the file from requires.
func ModuleFolder(from, module string) (string, error) {
	list := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "--", module)
	list.Dir = filepath.Dir(from)
	out, err := list.Output()
	if folder := strings.TrimSpace(string(out)); err == nil && folder != "" && !strings.Contains(folder, "\n") {
		return folder, nil
	}
	return "", fmt.Errorf("go cannot find the module %q from here; require it in go.mod, and run go mod download", module)
}
