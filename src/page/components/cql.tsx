import { download } from "../download.ts";
import { Button } from "./widgets.tsx";

export interface CqlProps {
  /** Of the file that it is saved as. */
  name: string;
  text: string;
}

export const Cql = ({ name, text }: CqlProps) => (
  <div class="cql">
    <pre>{text}</pre>
    <Button label="Download the CQL" onPress={() => download(`${name}.cql`, text)} />
  </div>
);
