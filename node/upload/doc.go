// Package upload holds the node that ships finished files to object storage.
package upload
