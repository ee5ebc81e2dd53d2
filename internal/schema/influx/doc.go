// Package influx reads what InfluxDB speaks: line protocol, annotated Flux CSV, InfluxQL replies
// in JSON or MessagePack, and the JSON Lines of InfluxDB 3.
//
// Each [Reader] gives [Table]s of typed values, and a [Result] gathers those and turns them into [schema.Rows].
// Importing the package teaches [schema.Decode] and [schema.Open] the first three formats.
package influx
