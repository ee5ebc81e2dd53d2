// Package all registers every node that comes with parqflow. Import it for that effect.
package all

import (
	// Each of these registers its nodes.
	_ "github.com/parqflow/parqflow/node"
	_ "github.com/parqflow/parqflow/node/function"
	_ "github.com/parqflow/parqflow/node/influx"
	_ "github.com/parqflow/parqflow/node/mqtt"
	_ "github.com/parqflow/parqflow/node/sparkplug"
	_ "github.com/parqflow/parqflow/node/upload"
)
