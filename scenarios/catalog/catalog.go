// Package catalog holds the scenarios that ship with simrun. Each reproduces a real
// bug: it passes as written, and fails once its controller's defect is switched on.
package catalog

import "embed"

// FS holds the scenarios, and under crds the definitions that they load.
//
//go:embed *.yaml crds
var FS embed.FS
