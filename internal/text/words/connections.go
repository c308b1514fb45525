package words

// How a fault breaks a connection.
const (
	Refused = "refused"
	Reset   = "reset"
)

// Connections lists the values of a fault's connection.
var Connections = []string{Refused, Reset}
