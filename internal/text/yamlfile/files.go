package yamlfile

import (
	"cmp"
	"errors"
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

// Stat keeps [fs.Stat] from opening the file, which for a pipe would wait.
func (disk) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// Files reads a file and those that it names, up to maxSize in all.
type Files struct {
	fsys fs.FS
	left int64
}

// NewFiles returns a reader of files in fsys.
func NewFiles(fsys fs.FS) *Files { return &Files{fsys: fsys, left: maxSize} }

// OnDisk reports whether the files are those of [Disk].
func (f *Files) OnDisk() bool {
	_, onDisk := f.fsys.(disk)
	return onDisk
}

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
	if info.Mode()&fs.ModeDevice != 0 {
		return nil, fmt.Errorf("%s is a device, not a file", name)
	}
	size := info.Size()
	var data []byte
	if size <= f.left {
		if data, err = io.ReadAll(io.LimitReader(file, f.left+1)); err != nil {
			return nil, err
		}
		size = int64(len(data))
	}
	if f.left -= size; f.left < 0 {
		return nil, fmt.Errorf("%s: %w", name, errTooLarge)
	}
	return data, nil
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
		return []string{literal}, f.requirePlain(literal)
	}
	names, err := Glob(f.fsys, glob)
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
	return names, f.requirePlain(names...)
}

// requirePlain refuses a pipe, whose opening waits for a writer, and which could be read only once.
func (f *Files) requirePlain(names ...string) error {
	for _, name := range names {
		if info, err := fs.Stat(f.fsys, name); err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a plain file", name)
		}
	}
	return nil
}

// Glob is [fs.Glob], with "**" for any number of folders. That enters neither hidden folders nor links.
func Glob(fsys fs.FS, pattern string) ([]string, error) {
	parts := strings.Split(pattern, "/")
	i := slices.Index(parts, "**")
	if i < 0 {
		if strings.Contains(pattern, "**") {
			return nil, errors.New(`** stands between slashes, as in dir/**/*.yaml`)
		}
		return fs.Glob(fsys, pattern)
	}
	roots, err := fs.Glob(fsys, path.Clean(strings.Join(append(parts[:i:i], "."), "/")))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, root := range roots {
		err = errors.Join(err, fs.WalkDir(fsys, root, func(folder string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || !entry.IsDir():
				return err
			case folder != root && strings.HasPrefix(entry.Name(), "."):
				return fs.SkipDir
			}
			found, err := Glob(fsys, path.Join(globEscaper.Replace(folder), cmp.Or(path.Join(parts[i+1:]...), "*")))
			names = append(names, found...)
			return err
		}))
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
