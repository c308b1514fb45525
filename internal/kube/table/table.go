// Package table lays objects out in the columns that kubectl get prints.
package table

import (
	"context"
	"slices"
	"strings"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource/tableconvertor"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// Of returns a row for each object, without the object itself. Ages are counted up to now.
func Of(kind *kinds.Kind, objects []kinds.Object, now time.Time) (*metav1.Table, error) {
	layout, known := layouts[kind.Resource]
	switch subresource := len(objects) == 1 && objects[0].GetObjectKind().GroupVersionKind() != kind.GVK; {
	case subresource && objects[0].GetObjectKind().GroupVersionKind().Kind == "Scale":
		layout = scale
	case kind.Custom:
		return custom(kind, objects, clock(now))
	case kind.View != nil:
		stored := make([]kinds.Object, len(objects))
		for i, obj := range objects {
			stored[i] = kind.View.ToStorage(obj)
		}
		return Of(kind.View.Storage, stored, now)
	case subresource || !known:
		layout = creationOnly
	}
	table := &metav1.Table{ColumnDefinitions: slices.Clone(layout.columns), Rows: make([]metav1.TableRow, len(objects))}
	for i, obj := range objects {
		table.Rows[i].Cells = layout.cells(obj, clock(now))
	}
	return table, nil
}

type layout struct {
	columns []metav1.TableColumnDefinition
	cells   func(obj kinds.Object, now clock) []any
}

// columns makes a layout from headings separated by commas. A heading that starts with + shows only under
// -o wide, and one that ends with # holds an integer, with ? a boolean. Name and Age fill themselves in.
func columns[T kinds.Object](headings string, others func(obj T, now clock) []any) layout {
	var l layout
	for heading := range strings.SplitSeq(headings, ", ") {
		column := metav1.TableColumnDefinition{Name: strings.Trim(heading, "+#?"), Type: "string"}
		if strings.HasPrefix(heading, "+") {
			column.Priority = 1
		}
		switch {
		case strings.HasSuffix(heading, "#"):
			column.Type = "integer"
		case strings.HasSuffix(heading, "?"):
			column.Type = "boolean"
		case column.Name == "Name":
			column.Format = "name"
		case column.Name == "Created At":
			column.Type = "date"
		}
		l.columns = append(l.columns, column)
	}
	l.cells = func(obj kinds.Object, now clock) []any {
		cells := others(obj.(T), now)
		for i, column := range l.columns {
			switch column.Name {
			case "Name":
				cells = slices.Insert(cells, i, any(obj.GetName()))
			case "Age":
				cells = slices.Insert(cells, i, any(now.since(obj.GetCreationTimestamp().Time)))
			}
		}
		return cells
	}
	return l
}

var creationOnly = columns("Name, Created At", func(obj kinds.Object, _ clock) []any {
	return []any{obj.GetCreationTimestamp().UTC().Format(time.RFC3339)}
})

var scale = columns("Name, Desired#, Available#, Age", func(s *autoscalingv1.Scale, _ clock) []any {
	return []any{s.Spec.Replicas, s.Status.Replicas}
})

type clock time.Time

func (c clock) since(then time.Time) string {
	if then.IsZero() {
		return unknown
	}
	return duration.HumanDuration(time.Time(c).Sub(then))
}

func custom(kind *kinds.Kind, objects []kinds.Object, now clock) (*metav1.Table, error) {
	declared := []apiextensionsv1.CustomResourceColumnDefinition{{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp"}}
	for _, version := range kind.Definition.Spec.Versions {
		if version.Name == kind.GVK.Version && len(version.AdditionalPrinterColumns) > 0 {
			declared = slices.Clone(version.AdditionalPrinterColumns)
		}
	}
	// The library counts ages by the wall clock, so it is asked for dates as text.
	var dates []int
	for i := range declared {
		if declared[i].Type == "date" {
			declared[i].Type, dates = "string", append(dates, i+1)
		}
	}
	// At a path that cannot be parsed it keeps the columns before it, and the real server goes on with those.
	convertor, _ := tableconvertor.New(declared)
	table, err := convertor.ConvertToTable(context.Background(), &unstructured.UnstructuredList{}, nil)
	if err != nil {
		return nil, err
	}
	dates = slices.DeleteFunc(dates, func(i int) bool { return i >= len(table.ColumnDefinitions) })
	for _, obj := range objects {
		one, err := convertor.ConvertToTable(context.Background(), obj, nil)
		if err != nil {
			return nil, err
		}
		cells := one.Rows[0].Cells
		for _, i := range dates {
			if text, ok := cells[i].(string); ok {
				cells[i] = "<invalid>"
				if then, err := time.Parse(time.RFC3339, text); err == nil {
					cells[i] = now.since(then)
				}
			}
		}
		table.Rows = append(table.Rows, metav1.TableRow{Cells: cells})
	}
	for _, i := range dates {
		table.ColumnDefinitions[i].Type = "date"
	}
	return table, nil
}
