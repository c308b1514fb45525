package lint

import "github.com/reconsim/reconsim/internal/kube/shape"

// Records has the shapes that must keep up with what conditions really see.
var Records = map[string]shape.Shape{
	"call": callShape, "reconcile": reconcileShape, "change": changeShape(shape.Shape{}), "reconciles()": countsShape,
}
