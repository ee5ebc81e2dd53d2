// Command stress checks that parqflow loses nothing that it has acknowledged, whatever happens to it.
//
//	go run ./internal/testing/stress [-kills N] [-cuts N] [-plcs N] [-soak DURATION] [-gateways N] [-engines] [-seed N] [-keep]
//
// It loads the built program through Mosquitto, its own MQTT broker and HTTP, and in the end accounts for every row.
// With no flags it does 200 kills and 20 power cuts. It needs mosquitto on PATH; power cuts need
// Linux, root and mkfs.ext4, as does -plcs, which also needs pymodbus and asyncua in PARQFLOW_PYTHON.
// The soak needs influxd, and for its cap of 256 MiB root and cgroup v1. The exit status is 1 after any failure.
// -gateways and -engines need weed (SeaweedFS) on PATH, and -engines PARQFLOW_PYTHON and PARQFLOW_SPARK_PYTHON.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/signal"
	"time"
)

// run is what one kind of stress works with.
type run struct {
	ctx    context.Context
	home   string
	random *rand.Rand
	out    io.Writer
}

func main() {
	kills := flag.Int("kills", 0, "rounds that end in kill -9")
	cuts := flag.Int("cuts", 0, "rounds that end in a simulated power cut")
	plcs := flag.Int("plcs", 0, "power cuts while a Modbus device and an OPC UA server are read")
	soak := flag.Duration("soak", 0, "how long to run everything together, with redeploys, queries and retention")
	gateways := flag.Int("gateways", 0, "rounds that kill one of three gateways while they ship to one bucket")
	engines := flag.Bool("engines", false, "have Spark, DuckDB, Polars and PyArrow read a shipped dataset")
	seed := flag.Uint64("seed", 1, "chooses the moments of the crashes")
	keep := flag.Bool("keep", false, "keep the files and logs, as after a failure")
	flag.Parse()
	if *kills == 0 && *cuts == 0 && *plcs == 0 && *soak == 0 && *gateways == 0 && !*engines {
		*kills, *cuts = 200, 20
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	failed := false
	perform := func(wanted bool, title string, stress func(*run) error) {
		if !wanted {
			return
		}
		fmt.Println(title)
		began := time.Now()
		home, err := os.MkdirTemp("", "parqflow-stress-")
		if err == nil {
			err = stress(&run{ctx, home, rand.New(rand.NewPCG(*seed, 0)), os.Stdout})
		}
		if err != nil {
			failed = true
			fmt.Printf("FAILED: %v\n", err)
		} else {
			fmt.Printf("passed in %v\n", time.Since(began).Round(time.Second))
		}
		if err != nil || *keep {
			fmt.Println("files and logs are in", home)
		} else if err := os.RemoveAll(home); err != nil {
			fmt.Println(err)
		}
	}
	perform(*kills > 0, fmt.Sprintf("%d kills", *kills), func(r *run) error { return r.kills(*kills) })
	perform(*cuts > 0, fmt.Sprintf("%d power cuts", *cuts), func(r *run) error { return r.powerCuts(*cuts) })
	perform(*plcs > 0, fmt.Sprintf("%d power cuts beside PLCs", *plcs), func(r *run) error {
		return r.onLoopDisk(func(data string, cutPower func() error) error { return r.plcCrashes(*plcs, data, cutPower) })
	})
	perform(*soak > 0, fmt.Sprintf("a soak of %v", *soak), func(r *run) error { return r.soak(*soak) })
	perform(*gateways > 0, fmt.Sprintf("%d kills among three gateways", *gateways), func(r *run) error { return r.gateways(*gateways) })
	perform(*engines, "four engines", (*run).engines)
	if failed {
		stop()
		os.Exit(1)
	}
}
