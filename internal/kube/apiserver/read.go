package apiserver

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

func (c *call) get() error {
	version, err := parseVersion(c.req.List.ResourceVersion)
	if err != nil {
		return err
	}
	if version > c.version {
		return c.tooNew(version)
	}
	e, err := c.find()
	if err != nil {
		return err
	}
	return c.answer(e.obj)
}

// parseVersion reads a requested resourceVersion. Both "" and "0" are 0.
func parseVersion(text string) (uint64, error) {
	if text == "" {
		return 0, nil
	}
	version, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, field.Invalid(field.NewPath("resourceVersion"), text, err.Error())
	}
	return version, nil
}

// tooNew is the answer of a server that has waited in vain to reach a version.
func (c *call) tooNew(version uint64) *apierrors.StatusError {
	c.out.Takes = 3 * time.Second
	err := apierrors.NewTimeoutError(fmt.Sprintf("Too large resource version: %d, current: %d", version, c.version), 1)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: metav1.CauseTypeResourceVersionTooLarge, Message: "Too large resource version"}}
	return err
}

func (c *call) list() error {
	s, err := c.selection()
	if err != nil {
		return err
	}
	version, after, err := c.listFrom(s)
	if err != nil {
		return err
	}
	entries := c.table.snapshot(s, version)
	if after != nil {
		at, found := slices.BinarySearchFunc(entries, *after, func(e *entry, key objectKey) int { return e.key.compare(key) })
		if found {
			at++
		}
		entries = entries[at:]
	}
	limit := int(s.Limit)
	if limit <= 0 || s.ResourceVersion == "0" && after == nil { // The watch cache answers version 0, in one piece.
		limit = len(entries)
	}
	if c.table.definition != nil {
		entries = detached(entries)
	}
	c.out.ListMeta.ResourceVersion = formatVersion(version)
	if s.selectsAll() {
		c.out.Items = make([]kinds.Object, 0, min(limit, len(entries)))
	}
	for i, e := range entries {
		if len(c.out.Items) == limit {
			c.out.ListMeta.Continue = s.token(entries[i-1].key, int64(version))
			if s.selectsAll() {
				c.out.ListMeta.RemainingItemCount = ptr.To(int64(len(entries) - i))
			}
			break
		}
		if !s.covers(e.key.namespace) {
			continue
		}
		obj, err := c.present(e.obj)
		if err != nil {
			return err
		}
		if s.matches(obj) {
			c.out.Items = append(c.out.Items, obj)
		}
	}
	return nil
}

// detached copies entries, so that requests served during a conversion webhook cannot change them.
func detached(entries []*entry) []*entry {
	copies, pointers := make([]entry, len(entries)), make([]*entry, len(entries))
	for i, e := range entries {
		copies[i] = *e
		pointers[i] = &copies[i]
	}
	return pointers
}

// listFrom returns the version that a list is to show and, if it continues another, the last key already shown.
func (c *call) listFrom(s *selection) (version uint64, after *objectKey, err error) {
	if s.Continue != "" {
		if s.ResourceVersion != "" && s.ResourceVersion != "0" {
			return 0, nil, badRequest("specifying resource version is not allowed when using continue")
		}
		at, key, err := s.readContinue()
		switch {
		case err != nil:
			return 0, nil, badRequest("invalid continue token: %v", err)
		case at < 0:
			return c.version, &key, nil
		case uint64(at) > c.version:
			return 0, nil, c.tooNew(uint64(at))
		case uint64(at) < c.table.floor:
			expired := apierrors.NewResourceExpired("The provided continue parameter is too old to display a consistent list result. " +
				"You can start a new list without the continue parameter, or use the continue token in this response to retrieve the remainder of the results.")
			expired.ErrStatus.Continue = s.token(key, -1)
			return 0, nil, expired
		}
		return uint64(at), &key, nil
	}
	asked, err := parseVersion(s.ResourceVersion)
	exact := s.ResourceVersionMatch == metav1.ResourceVersionMatchExact || s.ResourceVersionMatch == "" && s.Limit > 0 && asked > 0
	switch {
	case err != nil:
		return 0, nil, badRequest("invalid resource version: %v", err)
	case asked > c.version:
		err := c.tooNew(asked)
		if exact { // This one is etcd's answer, which comes at once.
			c.out.Takes, err.ErrStatus.Details.RetryAfterSeconds = 0, 0
		}
		return 0, nil, err
	case !exact:
		return c.version, nil, nil
	case asked < c.table.floor:
		return 0, nil, apierrors.NewResourceExpired("The resourceVersion for the provided list is too old.")
	}
	return asked, nil, nil
}

// snapshot returns the selection's candidates as they were at a version, by undoing the changes since.
func (t *table) snapshot(s *selection, version uint64) []*entry {
	later := t.since(version)
	if len(later) == 0 {
		return s.candidates(t)
	}
	var past []*entry
	changed := map[objectKey]bool{}
	for _, change := range later {
		key := keyOf(change.New)
		if !changed[key] && change.Old != nil && s.covers(key.namespace) {
			past = append(past, &entry{key: key, obj: change.Old})
		}
		changed[key] = true
	}
	unchanged := slices.DeleteFunc(slices.Clone(s.candidates(t)), func(e *entry) bool { return changed[e.key] })
	return (&index{entries: append(unchanged, past...), unsorted: true}).sorted()
}

// continueToken has the form of a real server's. A negative version stands for the latest.
type continueToken struct {
	Format  string `json:"v"`
	Version int64  `json:"rv"`
	Start   string `json:"start"`
}

const continueFormat = "meta.k8s.io/v1"

func (s *selection) token(after objectKey, version int64) string {
	start := after.name + "\x00"
	if after.namespace != s.namespace {
		start = after.namespace + "/" + start
	}
	data, _ := json.Marshal(continueToken{continueFormat, version, start}) // Strings and a number always encode.
	return base64.RawURLEncoding.EncodeToString(data)
}

func (s *selection) readContinue() (version int64, after objectKey, err error) {
	var token continueToken
	data, err := base64.RawURLEncoding.DecodeString(s.Continue)
	if err == nil {
		err = json.Unmarshal(data, &token)
	}
	switch {
	case err != nil:
	case token.Format != continueFormat:
		err = fmt.Errorf("server does not recognize this encoded version %s", token.Format)
	case token.Version == 0 || token.Start == "":
		err = errors.New("incorrect encoded start resourceVersion (version meta.k8s.io/v1)")
	}
	if err != nil {
		return 0, after, fmt.Errorf("continue key is not valid: %w", err)
	}
	after = objectKey{s.namespace, strings.TrimSuffix(token.Start, "\x00")}
	if namespace, name, ok := strings.Cut(after.name, "/"); ok {
		after = objectKey{namespace, name}
	}
	return token.Version, after, nil
}
