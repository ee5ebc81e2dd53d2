package query

// NewFilter lets a test fix the time that now() gives.
var NewFilter = newFilter
