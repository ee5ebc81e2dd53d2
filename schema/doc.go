// Package schema turns incoming data into typed columns. It touches no files.
//
// That takes two steps. [Decode], [Open] and a [Builder] do the costly one: they read the input into [Rows], where each
// value keeps its own kind and spelling. [Rows.Bind] then settles the columns' types against those that a dataset
// already has, converts what needs it and sets invalid rows aside. It is cheap enough to run under the dataset's lock,
// and gives a [Batch].
package schema
