package apiserver

import "github.com/reconsim/reconsim/internal/kube/kinds"

// Furnish stores what a cluster's own controllers had made before it was loaded, but for names that are taken.
// Call it after [Server.Load]. The objects are built-in ones in stored form, and the server takes them over.
func (s *Server) Furnish(manager string, objects []kinds.Object) ([]Change, error) {
	out, req := &Response{}, &Request{Verb: load, FieldManager: manager}
	for _, obj := range objects {
		c := s.loader(kinds.Builtin().ByGVK(obj.GetObjectKind().GroupVersionKind()), obj, out)
		if c.table.entries[c.key] != nil {
			continue
		}
		if err := c.placeAs(req, obj); err != nil {
			return nil, err
		}
	}
	return out.Changes, nil
}
