package remote

import (
	"testing"

	"github.com/parqflow/parqflow/internal/remote/remotetest"
)

func TestHDFS(t *testing.T) {
	contract(t, remotetest.Start(t, remotetest.HDFS))
}
