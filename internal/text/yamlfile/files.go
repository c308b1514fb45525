package yamlfile

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Disk is the machine's files, by any path that os.Open takes.
var Disk fs.FS = disk{}

type disk struct{}

func (disk) Open(name string) (fs.File, error) { return os.Open(name) }

// Files reads a file and those that it names, up to maxSize in all.
type Files struct {
	fsys fs.FS
	left int64
}

// NewFiles returns a reader of files in fsys.
func NewFiles(fsys fs.FS) *Files { return &Files{fsys: fsys, left: maxSize} }

// Read returns a file's content.
func (f *Files) Read(name string) ([]byte, error) {
	file, err := f.fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	size := info.Size()
	var data bytes.Buffer
	if size <= f.left {
		data.Grow(int(size) + bytes.MinRead)
		if size, err = data.ReadFrom(io.LimitReader(file, f.left+1)); err != nil {
			return nil, err
		}
	}
	if f.left -= size; f.left < 0 {
		return nil, fmt.Errorf("%s: %w", name, errTooLarge)
	}
	return data.Bytes(), nil
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// Match returns, in order, the files that a path, a folder or a glob in the file from stands for.
// A folder or glob leaves out from itself, hidden files and kustomize's own files.
func (f *Files) Match(from, pattern string) ([]string, error) {
	from = path.Clean(filepath.ToSlash(from))
	folder := path.Dir(from)
	if filepath.IsAbs(pattern) {
		folder = ""
	}
	literal := path.Join(folder, filepath.ToSlash(pattern))
	glob := path.Join(globEscaper.Replace(folder), filepath.ToSlash(pattern))
	info, err := fs.Stat(f.fsys, literal)
	isFolder := err == nil && info.IsDir()
	if isFolder {
		glob = path.Join(globEscaper.Replace(literal), "*")
	} else if err == nil {
		return []string{literal}, nil
	}
	names, err := fs.Glob(f.fsys, glob)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", pattern, err)
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		base, extension := path.Base(name), path.Ext(name)
		info, err := fs.Stat(f.fsys, name)
		return name == from || base[0] == '.' || err == nil && info.IsDir() ||
			slices.Contains([]string{"kustomization", "kustomizeconfig"}, strings.TrimSuffix(base, extension)) ||
			isFolder && !slices.Contains([]string{".yaml", ".yml", ".json"}, extension)
	})
	if len(names) == 0 {
		return nil, fmt.Errorf("no file matches %q; paths are relative to this file, so that is %s", pattern, literal)
	}
	return names, nil
}
