import { render } from "preact";
import { loadData } from "./data";
import { App } from "./ui/app";

loadData(document.getElementById("data")?.textContent ?? "").then(
  (data) => render(<App data={data} />, document.body.appendChild(document.createElement("div"))),
  (error) => document.body.append(`This page is damaged, or the browser is too old: ${error}`),
);
