package words_test

import (
	"testing"

	"github.com/reconsim/reconsim/internal/text/words"
)

func TestDigest(t *testing.T) {
	const hello = "sha256:2cf24dba5fb0a30e"
	for value, want := range map[string]string{"hello": hello, hello: hello, "": "sha256:e3b0c44298fc1c14"} {
		if got := words.Digest(value); got != want {
			t.Errorf("Digest(%q) = %q, want %q", value, got, want)
		}
	}
	for _, text := range []string{"sha256:password", hello + "0", hello + "\n"} {
		if words.IsDigest(text) {
			t.Errorf("%q is taken for a digest", text)
		}
	}
}
