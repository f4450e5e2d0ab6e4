package main

import (
	"fmt"
	"strings"
)

// chart draws each row's output CPU as a share of the built-in output's.
func chart(rows []*row) string {
	const width, left, full, top, step = 760, 290, 360, 56, 22
	var svg strings.Builder
	height := top + step*len(rows) + 12
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" `+
		`font-family="sans-serif" font-size="12">`+"\n", width, height)
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	svg.WriteString(`<text x="12" y="22" font-size="14" font-weight="bold">` +
		`Output CPU per record: kafka_go (blue) against the built-in output (grey)</text>` + "\n")
	for i, r := range rows {
		y, share := top+step*i, r.outputCPU(r.ours)/r.outputCPU(r.peer)
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y+12, r.name)
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%d" height="15" fill="#ddd"/>`, left, y, full)
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.0f" height="15" fill="#2563eb"/>`, left, y, full*max(share, 0))
		fmt.Fprintf(&svg, `<text x="%d" y="%d">%.0f%%</text>`+"\n", left+full+8, y+12, 100*share)
	}
	fmt.Fprintf(&svg, `<path d="M%d %dV%d" stroke="#111" stroke-dasharray="3"/>`+
		`<text x="%[1]d" y="%[4]d" text-anchor="middle">a quarter</text>`+"\n</svg>\n",
		left+full/4, top-8, height-8, top-12)
	return svg.String()
}
