// Package table lays objects out in the columns that kubectl get prints.
package table

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/internal/kinds"
)

// Of returns a row for each object.
func Of(_ *kinds.Kind, objects []kinds.Object, _ time.Time) (*metav1.Table, error) {
	table := &metav1.Table{ColumnDefinitions: []metav1.TableColumnDefinition{{Name: "Name", Type: "string", Format: "name"}}}
	for _, obj := range objects {
		table.Rows = append(table.Rows, metav1.TableRow{Cells: []any{obj.GetName()}})
	}
	return table, nil
}
