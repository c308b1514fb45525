package digest_test

import (
	"testing"

	"github.com/reconsim/reconsim/internal/text/digest"
)

func TestOf(t *testing.T) {
	const hello = "sha256:2cf24dba5fb0a30e"
	for value, want := range map[string]string{"hello": hello, hello: hello, "": "sha256:e3b0c44298fc1c14"} {
		if got := digest.Of(value); got != want {
			t.Errorf("Of(%q) = %q, want %q", value, got, want)
		}
	}
	for _, text := range []string{"sha256:password", hello + "0", hello + "\n"} {
		if digest.Is(text) {
			t.Errorf("%q is taken for a digest", text)
		}
	}
}
