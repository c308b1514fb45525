package words

import (
	"crypto/sha256"
	"fmt"
	"regexp"
)

var digestForm = regexp.MustCompile(`^sha256:[0-9a-f]{16}$`)

// Digest returns what logs and reports show in place of a value that they must not hold, such as a
// Secret's: "sha256:2cf24dba5fb0a30e". A digest is its own, so that a report shows the one that the log holds.
func Digest(value string) string {
	if IsDigest(value) {
		return value
	}
	return fmt.Sprintf("sha256:%.8x", sha256.Sum256([]byte(value)))
}

// IsDigest reports whether the text is a digest.
func IsDigest(text string) bool { return digestForm.MatchString(text) }
