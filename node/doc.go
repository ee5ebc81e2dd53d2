// Package node holds the core nodes, one to a file. Importing it registers them.
package node
