// Package function holds the function node, which runs JavaScript.
package function
