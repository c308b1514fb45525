// Package digest makes what logs, findings and reports show in place of a value that they must not
// hold, such as a Secret's. A value has the same digest in all of them.
package digest

import (
	"crypto/sha256"
	"fmt"
	"regexp"
)

var form = regexp.MustCompile(`^sha256:[0-9a-f]{16}$`)

// Of returns the digest of a value, such as "sha256:2cf24dba5fb0a30e". A digest is its own,
// so that a report shows the one that the log holds.
func Of(value string) string {
	if Is(value) {
		return value
	}
	return fmt.Sprintf("sha256:%.8x", sha256.Sum256([]byte(value)))
}

// Is reports whether the text is a digest.
func Is(text string) bool { return form.MatchString(text) }
