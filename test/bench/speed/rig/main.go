// Rig holds the parts of the speed benchmark that Python is too slow for.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
)

var commands = map[string]func(flags *flag.FlagSet, arguments []string) error{
	"apiserver":  runAPIServer,
	"empty":      runEmptyExtender,
	"load":       runLoad,
	"objects":    printObjects,
	"prometheus": runPrometheus,
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		log.Fatal("usage: rig apiserver|empty|load|objects|prometheus [flags]")
	}
	name := os.Args[1]
	if err := commands[name](flag.NewFlagSet(name, flag.ExitOnError), os.Args[2:]); err != nil {
		log.Fatalf("rig %s: %v", name, err)
	}
}

func loopback(port int) string {
	return fmt.Sprintf("127.0.0.1:%d", port)
}

// printObjects prints nodes and pending pods, one a line, for a real API server.
func printObjects(flags *flag.FlagSet, arguments []string) error {
	nodes := flags.Int("nodes", 0, "how many nodes")
	pods := flags.Int("pods", 0, "how many pending pods")
	flags.Parse(arguments)

	var text []byte
	for index := range *nodes {
		text = append(appendNode(text, index, withKind, 1), '\n')
	}
	for number := range *pods {
		text = append(appendPod(text, arrival(number), withKind, 1), '\n')
	}
	_, err := os.Stdout.Write(text)
	return err
}
