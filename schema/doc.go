// Package schema turns incoming data into typed columns. It touches no files.
//
// That takes two steps. [Decode], [Open] and a [Builder] do the costly one: they read the input into [Rows], where each
// value keeps its own kind and spelling. [Rows.Bind] then settles the columns' types against those that a dataset
// already has, converts what needs it and sets invalid rows aside. It is cheap enough to run under the dataset's lock,
// and gives a [Batch]. [RegisterFormat] adds an input format.
//
// This package is a front. Each job has a package, which imports only the ones above it here.
// The first three are under internal/schema, since the other layers use them too, and the rest under schema/internal.
//
//	columnar  types, columns, the batch, and the rule for widening
//	option    the options, as Go values and as users spell them
//	cell      values whose type is not settled, and their conversion
//	rowset    decoded rows, their builder, and the options that reshape them
//	bind      settling the rows' types against a dataset's
//	jsonrows  JSON
//	tabular   CSV and XLSX, in which package table finds the names and the footer
//	decode    telling an input's format, and reading it whole or as a stream
//
// For the fields and methods of a type that is an alias, ask go doc about the type that it stands for:
//
//	go doc github.com/parqflow/parqflow/internal/schema/option.Options
package schema
