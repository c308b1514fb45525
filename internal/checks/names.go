package checks

// The checks that judge other histories and inputs.
const (
	NoRefusedWrites = "no-refused-writes"
	NoErrorLoop     = "no-error-loop"
	NoResidue       = "no-residue"
	SameAsFresh     = "same-as-fresh"
	SameEnd         = "same-end"
	NoTakeover      = "no-takeover"
	HonestStatus    = "honest-status"
)
