// Package resident keeps a long-running process's resident memory to what it uses.
package resident

// Trim unmaps the pages of the program's own file that have been touched so far. Those that are still needed come
// back from the page cache on their next use. Every linked library initialises itself at start, used or not, and
// Linux maps whole runs of pages around each one touched: the cloud libraries alone leave 10 to 15 MB mapped that way.
// Trim does nothing on other systems.
func Trim() { trim() }
