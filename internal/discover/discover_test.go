package discover

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestControllersAreThoseOfTheFilesThatWouldRun(t *testing.T) {
	dir := t.TempDir()
	for name, controller := range map[string]string{"a.yaml": "a", "B.YAML": "b", ".c.yaml": "c", "d.txt": "d"} {
		text := "version: 2\ncontrollers: [" + controller + "]"
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	files, err := Folder(dir, t.Logf)
	if got := Controllers(dir); err != nil || len(files) != 2 || !slices.Equal(got, []string{"b", "a"}) {
		t.Errorf("got the controllers %v for the files %v (%v)", got, files, err)
	}
}
