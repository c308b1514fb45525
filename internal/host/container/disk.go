package container

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// Disk is a container's file system: its files and all that it writes, in a temporary folder. Whatever else it
// reads is the machine's, which stands for its image. The zero value is not usable.
type Disk struct {
	files map[string]string
	under string

	mu sync.Mutex
	// root is made when it is first needed, which for most programs is never.
	root string
	// mounts holds the files, and the folders that hold nothing of the machine's.
	mounts  map[string]bool
	removed bool
}

// NewDisk returns a disk that will keep its files in a new folder under another.
func NewDisk(files map[string]string, under string) *Disk {
	d := &Disk{files: files, under: under, mounts: map[string]bool{}}
	for name := range files {
		d.mounts[filepath.Clean(name)] = true
	}
	return d
}

// Holds reports whether a path is one of the given files or folders, or is inside one, or leads to one.
func (d *Disk) Holds(name string) bool { return d.isMounted(name) || d.leadsToMount(name) }

func (d *Disk) isMounted(name string) bool {
	for ; len(name) > 1 && filepath.IsAbs(name); name = filepath.Dir(name) {
		if d.mounts[name] {
			return true
		}
	}
	return false
}

func (d *Disk) leadsToMount(name string) bool {
	for mount := range d.mounts {
		if len(name) > 1 && strings.HasPrefix(mount, name+"/") {
			return true
		}
	}
	return false
}

// Path returns where a file really is. Paths that are already under the disk's own folder stay as they are, which is
// also how its own calls of package os get through.
func (d *Disk) Path(name string, writes bool) (string, error) {
	if name == "" || strings.HasPrefix(name, d.under+"/") || name == d.under {
		return name, nil
	}
	whole, err := filepath.Abs(name)
	if err != nil || isKernels(whole) && !d.isMounted(whole) {
		return name, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.root == "" && !writes && !d.Holds(whole) {
		return name, nil
	}
	if err := d.create(); err != nil {
		return "", err
	}
	own := filepath.Join(d.root, whole)
	if writes {
		return own, os.MkdirAll(filepath.Dir(own), 0o755) // The image may well have that folder.
	}
	if _, err := os.Lstat(own); errors.Is(err, fs.ErrNotExist) && !d.isMounted(whole) {
		return name, nil
	}
	return own, nil
}

func isKernels(name string) bool {
	return strings.HasPrefix(name, "/dev/") || strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/sys/")
}

func (d *Disk) create() error {
	if d.removed {
		return errors.New("the container has gone")
	} else if d.root != "" {
		return nil
	}
	if err := os.Mkdir(d.under, 0o700); err != nil {
		return err
	}
	d.root = filepath.Join(d.under, "root")
	for name, text := range d.files {
		folder, file := filepath.Split(name)
		err := os.MkdirAll(filepath.Join(d.root, folder), 0o755)
		if err == nil && file != "" {
			err = os.WriteFile(filepath.Join(d.root, name), []byte(text), 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Write puts files on the disk, by absolute path.
func (d *Disk) Write(files map[string]string) error {
	for name, text := range files {
		actual, err := d.Path(name, true)
		if err == nil {
			err = os.WriteFile(actual, []byte(text), 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Remove deletes all that the disk has written.
func (d *Disk) Remove() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.removed = true; d.root != "" {
		_ = os.RemoveAll(d.under) // It is a temporary folder.
	}
}
