package main

import (
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/testing/bench/plant"
	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
)

func init() {
	register("page-chart", "open the page's chart of 10,000,000 rows in Chromium", pageChart)
	register("page-drag", "drag nodes in a flow of 300 in Chromium", pageDrag)
}

func openBrowser(b *bench) (*browser.Page, error) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	chromium, err := browser.Chromium(program)
	if err != nil {
		return nil, err
	}
	b.cleanup(chromium.Close)
	return chromium.NewPage()
}

func pageChart(b *bench) error {
	server, err := b.serve(testbed.Config{})
	rows := b.size(10_000_000)
	for from := 0; err == nil && from < rows; from += 100_000 {
		err = server.Append("vat.parquet?key="+plant.Key, plant.Rows{From: from, To: min(from+100_000, rows)}.JSON())
	}
	if err != nil {
		return err
	}
	page, err := openBrowser(b)
	if err != nil {
		return err
	}
	took, err := medians(5, contestant{name: "chart", run: func(round int) (time.Duration, error) {
		page.Visit(fmt.Sprintf("%s/?round=%d", server.URL, round))
		page.See(".node", "")
		start := time.Now()
		page.Visit(fmt.Sprintf("%s/?round=%d#/data/vat.parquet?column=TempPV&column=pH", server.URL, round))
		page.Await(fmt.Sprintf(`document.querySelectorAll(".plot .series").length === %d`, 2*plant.Sections))
		return time.Since(start), page.Err()
	}})
	if err == nil {
		b.report(figure{value: took[0].Seconds() * 1e3, unit: "ms", atMost: 1000, detail: "from the click to 16 lines: two columns, split by section"})
	}
	return err
}

func pageDrag(b *bench) error {
	const count, steps = 300, 120
	nodes := make([]string, count)
	for i := range nodes {
		nodes[i] = fmt.Sprintf(`{"id":"n%d","type":"json","x":%d,"y":%d,"wires":[["n%d"]]}`, i, 100+i%12*130, 60+i/12*50, (i+1)%count)
	}
	server, err := b.serve(testbed.Config{Flow: "[" + strings.Join(nodes, ",") + "]"})
	if err != nil {
		return err
	}
	page, err := openBrowser(b)
	if err != nil {
		return err
	}
	page.Visit(server.URL)
	for _, label := range []string{"one node", "all 300"} {
		from := page.Find("#node-n50 .body", "")
		start := time.Now()
		// Chromium takes one pointer move for each frame that it draws, and at most 60 a second.
		page.Drag(from, browser.Point{X: from.X + 3*steps, Y: from.Y + steps}, steps)
		rate := steps / time.Since(start).Seconds()
		page.See(".bar button:enabled", "Deploy")
		if page.Err() != nil {
			return page.Err()
		}
		b.report(figure{label: label, value: rate, unit: "frames/s", atLeast: 30, detail: "drawn without a GPU"})
		page.Press("a", browser.Ctrl)
	}
	return nil
}
