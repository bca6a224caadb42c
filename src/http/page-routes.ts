import { Router } from "express";

export const pageRoutes = (): Router => Router();
